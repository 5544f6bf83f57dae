/* Leaks in a function that only its symbols can name. */
#include "support.h"

NOINLINE static void inner(void)
{
    NULL_FD(); /* the leak */
}

int main(void)
{
    inner();
    return 0;
}
