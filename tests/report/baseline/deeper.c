/* Leaks in main or, with an argument, one call deeper. */
#include "support.h"

NOINLINE void deeper(void)
{
    ok(dup(0));
    use(NULL);
}

int main(int argc, char **argv)
{
    (void)argv;
    TEST("t", argc > 1 ? deeper() : (void)NULL_FD());
    return 0;
}
