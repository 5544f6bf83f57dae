/* Defines CALLER, which calls CALLEE. The test gives those their names. */
void CALLEE(void);
void CALLER(void);

void CALLER(void)
{
    CALLEE();
}
