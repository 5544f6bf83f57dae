/* With optimisation these functions are inlined, cloned, split, or left by tail calls. An argument adds a
 * second caller. With ONLY_TAIL_CALLS, open_log stays a function, and its callers jump to it. */
#include "support.h"

#ifdef ONLY_TAIL_CALLS
NOINLINE int open_log(const char *path, int flags)
{
    return ok(open(path, flags));
}
#else
static int open_log(const char *path, int flags)
{
    return open(path, flags);
}

static void *make_buffer(size_t size)
{
    return use(malloc(size));
}

NOINLINE static void rarely(int count)
{
    if (__builtin_expect(count < 5, 0))
        for (int i = 0; i < 2; i++)
            make_buffer(32);
}
#endif

NOINLINE static int helper(const char *path, int unused)
{
    (void)unused;
    return open_log(path, O_RDONLY);
}

NOINLINE int first_caller(void)
{
    return helper("/dev/null", 1);
}

NOINLINE int second_caller(void)
{
    return helper("/dev/zero", 1);
}

int main(int argc, char **argv)
{
    (void)argv;
    leaktrail_test_begin("t");
    ok(first_caller());
#ifndef ONLY_TAIL_CALLS
    rarely(argc);
#endif
    if (argc > 1)
        ok(second_caller());
    leaktrail_test_end();
    return 0;
}
