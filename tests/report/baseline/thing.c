/* A library that leaks. Its releases differ in INNER, the name of a function that is stripped. */
#include "support.h"

NOINLINE static void INNER(void)
{
    NULL_FD();
}

NOINLINE static void entry_point(void)
{
    INNER();
}

void (*entry)(void) = entry_point;
