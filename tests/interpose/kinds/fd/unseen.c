/* Descriptors and mappings that come and go behind the hooks' back. */
#include <sys/resource.h>

#include "support.h"

static int raw_open(const char *path)
{
    return ok(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY));
}

static void with_none_free(void)
{
    int first = NULL_FD(), last = first;

    // expect-notes: retained fd 1 test=-; expect-notes: failed-acquire fd 1 test=-
    ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, 40}));
    for (int fd; (fd = dup(0)) >= 0;)
        last = fd;
    close(last);
    TEST("full", raw_open("/dev/zero")); // expect: leak fd nostack
    CHECK(dup(0) < 0 && errno == EMFILE);
    /* The ledger has to grow, and memory to be scanned, with no descriptor to do it with. */
    for (int i = 0; i < 1000; i++)
        TEST("filler", 0);
    TEST("still full", use(malloc(10))); // expect: leak heap
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
}

int main(void)
{
    void *memory;
    int fd;

    TEST("raw open", raw_open("/dev/null"));          // expect: leak fd nostack
    TEST("raw eventfd", syscall(SYS_eventfd2, 0, 0)); // expect: leak fd nostack
    TEST("raw both", syscall(SYS_close, raw_open("/dev/null")));
    TEST("raw close", syscall(SYS_close, NULL_FD()));
    TEST("hooked close", close(raw_open("/dev/null")));
    TEST("raw late", fd = raw_open("/dev/null")); // expect: late-release fd nostack by=swap
    TEST("swap", syscall(SYS_close, fd), CHECK(raw_open("/dev/zero") == fd)); // expect: leak fd nostack
    /* As many are open afterwards as before. */
    TEST("move", syscall(SYS_dup3, fd = NULL_FD(), 99, 0), syscall(SYS_close, fd)); // expect: leak fd nostack

    leaktrail_test_begin("raw munmap");
    memory =
        mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0); // expect: leak mapping bytes=4096
    ok(syscall(SYS_munmap, memory, PAGE));
    ok(syscall(SYS_munmap, ANONYMOUS(PAGE), PAGE));
    leaktrail_test_end();

    with_none_free();
    return 0;
}
