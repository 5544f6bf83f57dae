/* Reaping children. A process that is killed cannot say so, but its parent can. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "kinds/task/tasks.h"
#include "life/spawn.h"
#include "os/libc.h"

/* The program may have given no place for the status. */
static pid_t reaped(const char *call, pid_t pid, const int *status)
{
    if (pid > 0 && WIFSIGNALED(*status))
        lt_child_killed(pid, WTERMSIG(*status));
    if (pid > 0 && (WIFSIGNALED(*status) || WIFEXITED(*status)))
        lt_child_reaped(pid, call);
    return pid;
}

LT_EXPORT pid_t wait(int *status)
{
    int own, *place = status ? status : &own;

    return reaped("wait", REAL(wait)(place), place);
}

LT_EXPORT pid_t waitpid(pid_t pid, int *status, int options)
{
    int own, *place = status ? status : &own;

    return reaped("waitpid", REAL(waitpid)(pid, place, options), place);
}

LT_EXPORT pid_t wait3(int *status, int options, struct rusage *usage)
{
    int own, *place = status ? status : &own;

    return reaped("wait3", REAL(wait3)(place, options, usage), place);
}

LT_EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
    int own, *place = status ? status : &own;

    return reaped("wait4", REAL(wait4)(pid, place, options, usage), place);
}

LT_EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    int result = REAL(waitid)(type, id, info, options);
    bool killed;

    if (result != 0 || !info || info->si_pid <= 0)
        return result;
    killed = info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
    if (killed)
        lt_child_killed(info->si_pid, info->si_status);
    if ((killed || info->si_code == CLD_EXITED) && !(options & WNOWAIT))
        lt_child_reaped(info->si_pid, "waitid");
    return result;
}
