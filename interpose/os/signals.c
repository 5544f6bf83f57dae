#include <sys/syscall.h>

#include "os/os.h"

bool lt_signal_mask(int how, uint64_t signals, uint64_t *old)
{
    return syscall(SYS_rt_sigprocmask, how, &signals, old, sizeof signals) == 0;
}

bool lt_signal_action(int number, const struct lt_kernel_action *action, struct lt_kernel_action *old)
{
    return syscall(SYS_rt_sigaction, number, action, old, sizeof action->mask) == 0;
}

bool lt_signal_stack(const stack_t *stack, stack_t *old)
{
    return syscall(SYS_sigaltstack, stack, old) == 0;
}

bool lt_signal_queue(int32_t pid, uint32_t thread, const siginfo_t *info)
{
    return syscall(SYS_rt_tgsigqueueinfo, pid, thread, info->si_signo, info) == 0;
}

void lt_signal_self(int number)
{
    syscall(SYS_tgkill, syscall(SYS_getpid), syscall(SYS_gettid), number);
}
