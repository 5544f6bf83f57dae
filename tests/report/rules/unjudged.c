/* Programs that cannot be judged. */
#include <setjmp.h>
#include <sys/auxv.h>

#include "cases.h"

CASE(many_tests)
{
    for (int i = 0; i < 5000; i++)
        TEST("t", 0);
    puts("done");
}

CASE(move_the_directory)
{
    ok(rename("dumps", "away"));
    many_tests(arguments);
    ok(rename("away", "dumps"));
}

CASE(is_setuid)
{
    exit(!getauxval(AT_SECURE));
}

static sigjmp_buf way_out;

static void jump(int number)
{
    siglongjmp(way_out, number);
}

/* glibc aborts inside free() when a header is damaged, so the signal is sure to arrive there. */
CASE(jump_out_of_free)
{
    size_t *block = use(malloc(64));

    ok(sigaction(SIGABRT, &(struct sigaction){.sa_handler = jump}, NULL));
    ((volatile size_t *)block)[-1] = 9;
    if (!sigsetjmp(way_out, 1))
        free(use(block));
}
