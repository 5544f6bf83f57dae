/* Programs that hang, or whose child outlives them. */
#include "cases.h"
#include "waiting.h"

/* Returns only in a child, once that has a dump and the parent has been reaped. */
static void outlive_the_command(void)
{
    pid_t parent = getpid();
    int ends[2];
    char byte;

    ok(pipe(ends));
    if (ok(fork())) {
        close(ends[1]);
        ok(read(ends[0], &byte, 1));
        close(ends[0]);
        exit(0);
    }
    close(NULL_FD());
    close(ends[0]);
    close(ends[1]);
    until_gone(parent);
}

CASE(child_leaks_afterwards)
{
    outlive_the_command();
    NULL_FD();
}

CASE(child_outlives_the_run)
{
    pid_t run = getppid();

    outlive_the_command();
    /* The test reaps `run` only after the end of its output. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    until_gone(run);
}

CASE(block_every_signal)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pause();
}

static void *stuck(void *unused)
{
    pause();
    return unused;
}

CASE(first_thread_ends)
{
    start_thread(stuck, NULL);
    pthread_exit(NULL);
}
