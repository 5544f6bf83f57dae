/* What a rule excuses, and with another argument something like it that must fail. */
#include "cases.h"

static void *serve(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* As glibc does, on a machine so busy that the file is still open when the test ends. */
CASE(opens_unseen)
{
    long fd;

    ok(-pthread_detach(start_thread(serve, NULL)));
    TEST("opens", fd = ok(syscall(SYS_openat, AT_FDCWD, arguments[0], O_RDONLY)));
    TEST("closes", ok(syscall(SYS_close, fd)));
}

/* A child, which is no test process, does not reap a child of its own that is `running` or `finished`. */
CASE(leaves_a_grandchild)
{
    pid_t child = ok(fork()), grandchild;
    int ends[2];
    char byte;

    if (child)
        exit(exit_status(child));
    ok(pipe(ends));
    if (!(grandchild = ok(fork()))) {
        close(ends[1]);
        _exit(strcmp(arguments[0], "running") == 0 && read(ends[0], &byte, 1) != 0);
    }
    close(ends[0]);
    /* The pipe's end closes when this process has gone, and as number 0 it is no finding. */
    ok(dup2(ends[1], 0));
    close(ends[1]);
    if (strcmp(arguments[0], "finished") == 0)
        ok(waitid(P_PID, grandchild, &(siginfo_t){0}, WEXITED | WNOWAIT));
}
