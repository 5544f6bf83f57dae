/* Reaping children. A process that is killed cannot say so, but its parent can. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "kinds/task/tasks.h"
#include "life/spawn.h"
#include "os/libc.h"

static pid_t reaped(const char *call, pid_t pid, const int *status)
{
    if (pid > 0 && WIFSIGNALED(*status))
        lt_child_killed(pid, WTERMSIG(*status));
    if (pid > 0 && (WIFSIGNALED(*status) || WIFEXITED(*status)))
        lt_child_reaped(pid, call);
    return pid;
}

/* The program may have given no place for the status. */
/* clang-format off */
#define WAITS(function, parameters, ...) \
    LT_EXPORT pid_t function parameters \
    { \
        int own, *place = status ? status : &own; \
        return reaped(#function, REAL(function)(__VA_ARGS__), place); \
    }

WAITS(wait, (int *status), place)
WAITS(waitpid, (pid_t pid, int *status, int options), pid, place, options)
WAITS(wait3, (int *status, int options, struct rusage *usage), place, options, usage)
WAITS(wait4, (pid_t pid, int *status, int options, struct rusage *usage), pid, place, options, usage)
/* clang-format on */

LT_EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
    int result = REAL(waitid)(type, id, info, options);

    if (result != 0 || !info || info->si_pid <= 0)
        return result;
    bool killed = info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
    if (killed)
        lt_child_killed(info->si_pid, info->si_status);
    if ((killed || info->si_code == CLD_EXITED) && !(options & WNOWAIT))
        lt_child_reaped(info->si_pid, "waitid");
    return result;
}
