/* Calls that a hook must pass on unchanged. */
#include <spawn.h>

#include "cases.h"

static void *churn(void *unused)
{
    for (int i = 0; i < 20000; i++)
        close(NULL_FD());
    NULL_FD();
    return unused;
}

CASE(two_threads)
{
    pthread_t first = start_thread(churn, NULL), second = start_thread(churn, NULL);

    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

CASE(interrupted_close)
{
    CHECK(close(NULL_FD()) == -1 && errno == EINTR);
}

CASE(dup_after_dlopen)
{
    dlopen("libm.so.6", RTLD_NOW);
    ok(dup(0));
}

#ifdef __x86_64__
int old_spawn(pid_t *, const char *, void *, void *, char *const *, char *const *);
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");

CASE(spawn_a_script)
{
    pid_t pid;

    CHECK(posix_spawn(&pid, arguments[0], NULL, NULL, arguments, environ) == ENOEXEC);
    CHECK(old_spawn(&pid, arguments[0], NULL, NULL, arguments, environ) == 0);
    exit(exit_status(pid));
}
#endif
