/* Starts itself again in a sandbox that refuses MADV_WIPEONFORK. There, a child from a raw fork must keep out
 * of its parent's dump. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "cases.h"

CASE(sandbox)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_WIPEONFORK, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
             &(struct sock_fprog){sizeof filter / sizeof *filter, filter}));
    ok(execl(own_path, own_path, "forks", NULL));
}

CASE(forks)
{
    int leaked = NULL_FD();
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

    if (!child) {
        close(leaked);
        use(malloc(1));
        exit(0);
    }
    CHECK(exit_status(child) == 0);
}
