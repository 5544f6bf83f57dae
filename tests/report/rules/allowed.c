/* Regions of leaktrail_allow_begin(). Whatever has an expectation is a look-alike that must still fail. */
#include "cases.h"

static void *leak_on_thread(void *unused)
{
    NULL_FD(); /* expect: leak fd test=other_thread */
    return unused;
}

NOINLINE static void lose_block(void)
{
    use(malloc(24)); /* expect: leak heap test=after */
    use(NULL);
}

static void returns_early(void)
{
    leaktrail_allow_begin("fd", "left open");
    NULL_FD();
}

CASE(regions)
{
    pthread_t thread;
    int fd;

    leaktrail_test_begin("after");
    for (volatile int round = 0; round < 2; round++) {
        if (!round)
            leaktrail_allow_begin(NULL, "everything");
        lose_block();
        if (!round) {
            use(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
            use(NULL);
            syscall(SYS_eventfd2, 0, 0);
            leaktrail_allow_end();
        }
    }
    leaktrail_test_end();

    leaktrail_test_begin("nested");
    leaktrail_allow_begin("fd", "outer");
    leaktrail_allow_begin("heap", "inner");
    NULL_FD();
    use(malloc(8));
    leaktrail_allow_end();
    use(malloc(16)); /* expect: leak heap */
    use(NULL);
    leaktrail_allow_end();
    leaktrail_allow_end();
    leaktrail_test_end();

    leaktrail_test_begin("other_thread");
    leaktrail_allow_begin("", "for this thread");
    pthread_create(&thread, NULL, leak_on_thread, NULL);
    pthread_join(thread, NULL);
    leaktrail_allow_end();
    leaktrail_test_end();

    leaktrail_test_begin("twice_on_purpose");
    close(fd = NULL_FD());
    leaktrail_allow_begin("fd", "EBADF is the point");
    close(fd);
    leaktrail_allow_end();
    leaktrail_test_end();

    leaktrail_test_begin("twice_by_mistake");
    leaktrail_allow_begin("fd", "only the opening");
    close(fd = NULL_FD()); /* expect: double-release fd */
    leaktrail_allow_end();
    close(fd);
    leaktrail_test_end();

    TEST("unended", returns_early());
    TEST("next", NULL_FD()); /* expect: leak fd */

    leaktrail_test_begin("misspelt");
    leaktrail_allow_begin("fd,fds", "expect-warning: allows nothing, since 'fds' is no kind; ");
    NULL_FD(); /* expect: leak fd */
    leaktrail_allow_end();
    leaktrail_test_end();
}

CASE(forks)
{
    leaktrail_test_begin("forks");
    leaktrail_allow_begin("fd", "in the child too");
    if (fork() == 0) {
        NULL_FD();
        leaktrail_allow_end();
        ok(dup(0));
        exit(0);
    }
    leaktrail_allow_end();
    wait(NULL);
    leaktrail_test_end();
}
