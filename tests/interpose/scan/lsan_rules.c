/* The rule covers one lost block and what that holds. It covers no descriptor, and no block from elsewhere.
 */
#include "support.h"

const char *__lsan_default_suppressions(void)
{
    return "# leak:also_keep_forever\n  leak:^keep_for*\r\n\nfd:keep_forever\nleak:";
}

void keep_forever(void)
{
    *(void **)use(malloc(64)) = malloc(1);
    NULL_FD();
}

void also_keep_forever(void)
{
    use(malloc(300));
}

int main(void)
{
    keep_forever();
    also_keep_forever();
    return 0;
}
