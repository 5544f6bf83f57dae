/* A library that replaces printf. */
int puts(const char *text);

int printf(const char *format, ...)
{
    (void)format;
    return puts("replaced");
}
