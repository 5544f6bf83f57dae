/* Loses enough blocks that an allocator's stale pointers cannot hide them all, and a descriptor. */
#include "support.h"

static NOINLINE void lose(void)
{
    for (int i = 0; i < 50; i++)
        use(malloc(777));
}

int main(void)
{
    for (int i = 0; i < 999; i++) {
        free(use(malloc(2)));
        free(use(strdup("x")));
    }
    TEST("t", lose(), NULL_FD());
    return 0;
}
