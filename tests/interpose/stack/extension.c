/* A library for Python to call through ctypes. */
#include "support.h"

NOINLINE int leak_in_c(void)
{
    return ok(dup(0)); /* the leak */
}

void calls_back(void (*callback)(void))
{
    callback(); /* the callback */
    use(NULL);
}

void loses_memory(void)
{
    use(malloc(77));
}
