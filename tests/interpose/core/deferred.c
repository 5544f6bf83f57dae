/* Signals that arrive while a hook records. Each case checks itself, and is correct without leaktrail. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "cases.h"

enum {
    SIGNALS = 2000
};

static _Atomic int received, last_value, done;

static void use_handles(void)
{
    int fd = NULL_FD();

    ok(dup2(fd, 50) | close(50) | close(fd) | munmap(ANONYMOUS(PAGE), PAGE) |
       fclose(fopen("/dev/null", "r")));
}

static void count(int number)
{
    (void)number;
    received++;
}

static void keep_value(int number, siginfo_t *info, void *context)
{
    CHECK(number == SIGUSR1 && context && info->si_code == SI_QUEUE && info->si_pid == getpid());
    last_value = info->si_value.sival_int;
    received++;
}

static void *work(void *unused)
{
    while (!done)
        use_handles();
    return unused;
}

CASE(each_arrives_once_with_its_details)
{
    pthread_t thread = start_thread(work, NULL);

    ok(sigaction(SIGUSR1,
                 &(struct sigaction){.sa_sigaction = keep_value, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL));
    for (int i = 1; i <= SIGNALS; i++) {
        CHECK(pthread_sigqueue(thread, SIGUSR1, (union sigval){.sival_int = i}) == 0);
        while (received < i)
            sched_yield();
        CHECK(last_value == i);
    }
    done = 1;
    pthread_join(thread, NULL);
    CHECK(received == SIGNALS);
}

CASE(the_program_sees_only_its_own_handlers)
{
    struct sigaction old;

    CHECK(signal(SIGUSR1, count) == SIG_DFL);
    ok(sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = keep_value, .sa_flags = SA_SIGINFO}, &old));
    CHECK(old.sa_handler == count && !(old.sa_flags & SA_SIGINFO));
    ok(sigaction(SIGUSR1, &old, &old));
    CHECK(old.sa_sigaction == keep_value && old.sa_flags & SA_SIGINFO);
    CHECK(raise(SIGUSR1) == 0 && received == 1 && signal(SIGUSR1, SIG_IGN) == count);
    CHECK(signal(SIGKILL, count) == SIG_ERR && errno == EINVAL);
    ok(sigaction(SIGKILL, NULL, &old));
    CHECK(old.sa_handler == SIG_DFL);
}

/* The filter is this thread's alone. It ends by the system call, since glibc would block signals. */
static void *work_without_masks(void *unused)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    for (volatile int round = 0; round < 200; round++) {
        if (round == 100)
            ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
        use_handles();
    }
    syscall(SYS_exit, 0);
    return unused;
}

CASE(handles_cost_no_signal_mask)
{
    signal(SIGUSR1, count);
    pthread_join(start_thread(work_without_masks, NULL), NULL);
}
