/* Ways to start threads and children. From here, a finding's line in a program is that of the call. */
#ifndef STARTING_H
#define STARTING_H

#include <pty.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>

#include "support.h"

static inline void start_detached(void *(*function)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    CHECK(pthread_create(&thread, &attributes, function, NULL) == 0);
    pthread_attr_destroy(&attributes);
}

static char *nothing[] = {"true", NULL};

static inline pid_t forked(void)
{
    pid_t pid = ok(fork());

    if (!pid)
        _exit(0);
    return pid;
}

static inline pid_t vforked(const char *program)
{
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

    if (!pid) {
        execvp(program, nothing);
        _exit(127);
    }
    return ok(pid);
}

static inline pid_t spawned(void)
{
    pid_t pid;

    CHECK(posix_spawnp(&pid, "true", NULL, NULL, nothing, environ) == 0);
    return pid;
}

static inline int leave(void *unused)
{
    return unused != NULL;
}

/* It sends no signal, so only a wait with __WALL sees it. */
static inline pid_t cloned(void)
{
    static _Alignas(16) char stack[65536];

    return ok(clone(leave, stack + sizeof stack, 0, NULL));
}

/* It ends when its parent does. */
static inline pid_t lasting(void)
{
    pid_t parent = getpid(), pid = ok(fork());
    sigset_t set;
    int number;

    if (pid)
        return pid;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    if (getppid() == parent)
        sigwait(&set, &number);
    _exit(0);
}

static inline void peek(pid_t pid)
{
    ok(waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT | __WALL));
}

static inline pid_t on_terminal(void)
{
    int master;
    pid_t pid = ok(forkpty(&master, NULL, NULL, NULL));

    if (!pid)
        _exit(0);
    peek(pid);
    close(master);
    return pid;
}

#endif
