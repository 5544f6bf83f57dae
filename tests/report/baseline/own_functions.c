/* Each test is a function of its own. Without an argument, a stale pointer hides the block of `hidden`, and
 * `cached` keeps its block on purpose. With one, both are lost. */
#include "support.h"

static void *volatile kept[2];

NOINLINE void *wrapper(void)
{
    return use(calloc(1, 16));
}

NOINLINE void leaky(int hide)
{
    kept[0] = wrapper();
    if (!hide)
        kept[0] = NULL;
}

NOINLINE void cache(int keep)
{
    kept[1] = wrapper();
    if (!keep)
        kept[1] = NULL;
}

NOINLINE void a(void)
{
    TEST("a", leaky(0));
}

NOINLINE void b(void)
{
    TEST("b", leaky(0));
}

NOINLINE void c(void)
{
    TEST("c", leaky(0));
}

NOINLINE void hidden(int hide)
{
    TEST("hidden", leaky(hide));
}

NOINLINE void cached(int keep)
{
    TEST("cached", cache(keep));
}

int main(int argc, char **argv)
{
    (void)argv;
    a();
    b();
    c();
    hidden(argc == 1);
    cached(argc == 1);
    return 0;
}
