/* Calls own_printf.c or early_getenv.c, whichever it is linked with. */
#include "cases.h"

int answer(void) __attribute__((weak));

CASE(print)
{
    printf("%d", getpid());
}

CASE(ask)
{
    CHECK(answer() == 1);
}
