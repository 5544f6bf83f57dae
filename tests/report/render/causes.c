/* Leaks that share lines, that do not, and that lie deep. */
#include "cases.h"

NOINLINE static void open_log(void)
{
    NULL_FD(); /* the helper */
}

NOINLINE static void rotate(void)
{
    open_log(); /* another caller */
    use(NULL);
}

CASE(many)
{
    char name[16];
    int fd;

    TEST("a.alone", use(malloc(100)), use(NULL)); /* the block */
    for (int i = 0; i < 20; i++) {
        snprintf(name, sizeof name, "helper.%02d", i);
        TEST(name, i == 17 ? rotate() : open_log());
    }
    TEST("lines.a", NULL_FD());
    TEST("lines.b", NULL_FD());
    TEST("lines.c", NULL_FD());
    TEST("lines.d", NULL_FD());
    TEST("lines.e", NULL_FD());
    TEST("lines.f", NULL_FD());
    TEST("z.twice", fd = NULL_FD(), close(fd), close(fd));
}

NOINLINE static void descend(int depth, int wants_block)
{
    if (depth)
        descend(depth - 1, wants_block);
    else if (wants_block)
        use(malloc(24)); /* the deep block */
    else
        NULL_FD(); /* the deep descriptor */
    use(NULL);
}

NOINLINE static void test_deep(void)
{
    descend(200, 0); /* the test's first line */
    descend(200, 1); /* the test's second line */
    use(NULL);
}

CASE(deep)
{
    TEST("suite.test_deep", test_deep());
}

static int kept;

static void close_kept(void)
{
    close(kept); /* the handler */
    use(NULL);
}

CASE(at_exit)
{
    atexit(close_kept);
    TEST("keeps", kept = NULL_FD());
}
