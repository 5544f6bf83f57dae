/* Each argument is TEST:LETTERS, and each letter takes a block from one call of calloc:
 *
 *     l  loses it                     c  keeps it in a cache
 *     h  is that leak, with a stale   d  drops it from the cache
 *        pointer that hides it        f  is a `d` that points to an `l`
 */
#include "support.h"

static void *volatile pointers[999];
static int used;

NOINLINE void *wrapper(void)
{
    return use(calloc(1, 16));
}

NOINLINE void leaky(int hide)
{
    pointers[used] = wrapper();
    used += hide;
    pointers[used] = NULL;
}

NOINLINE void cache(int keep)
{
    pointers[used] = wrapper();
    used += keep;
    pointers[used] = NULL;
}

NOINLINE void join(void)
{
    used -= 2;
    *(void **)pointers[used] = pointers[used + 1];
    pointers[used] = pointers[used + 1] = NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        leaktrail_test_begin(strsep(&argv[i], ":"));
        for (const char *letter = argv[i]; letter && *letter; letter++) {
            if (strchr("cdf", *letter))
                cache(*letter != 'd');
            if (strchr("lhf", *letter))
                leaky(*letter != 'l');
            if (*letter == 'f')
                join();
        }
        leaktrail_test_end();
    }
    return 0;
}
