/* Starting processes, and ending without exit(). */
#include <pty.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "core/environment.h"
#include "core/proc.h"
#include "core/text.h"
#include "format/known.h"
#include "hooks/optional.h"
#include "kinds/fd/cloexec.h"
#include "kinds/fd/descriptors.h"
#include "kinds/task/tasks.h"
#include "life/process.h"
#include "life/spawn.h"
#include "os/arch.h"
#include "os/libc.h"
#include "record/misuse.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"

/* Before glibc 2.34, forkpty comes here too. */
LT_EXPORT pid_t fork(void)
{
    if (lt_is_call_within_glibc(__builtin_return_address(0)))
        return REAL(fork)();
    LT_PENDING_CALL("fork");
    struct lt_spawn_record spawn = lt_spawn_begin(LT_SPAWN_FORK, NULL);
    pid_t pid = LT_FAILS(LT_PROCESS, "fork", EAGAIN) ? -1 : REAL(fork)();

    if (pid > 0) {
        lt_spawn_done(spawn, pid);
        lt_child_started(pid, "fork", NULL);
    } else if (pid < 0) {
        lt_acquire_failed(LT_PROCESS, "fork", errno, 0);
    }
    return pid;
}

LT_EXPORT pid_t forkpty(int *master, char *name, const struct termios *modes, const struct winsize *size)
{
    struct lt_spawn_record spawn = lt_spawn_begin(LT_SPAWN_FORK, NULL);
    pid_t pid = LT_FAILS(LT_PROCESS, "forkpty", EAGAIN) ? -1 : REAL(forkpty)(master, name, modes, size);

    if (pid > 0) {
        lt_spawn_done(spawn, pid);
        lt_child_started(pid, "forkpty", NULL);
        lt_fd_opened(*master, "forkpty", NULL);
    } else if (pid < 0) {
        lt_acquire_failed(LT_PROCESS, "forkpty", errno, 0);
    }
    return pid;
}

/* Under qemu-user it is a fork, whose child would write to the ledger without the parent's lock. */
static bool vfork_shares_memory(void)
{
    static atomic_int known;

    if (!known && lt_enter()) {
        known = lt_emulated() ? -1 : 1;
        lt_leave();
    }
    return known >= 0;
}

static pid_t fail_to_vfork(void)
{
    errno = EAGAIN;
    return -1;
}

/* The child runs on this thread's memory, and what it closes is not ours. */
void *lt_before_vfork(void);

__attribute__((used)) void *lt_before_vfork(void)
{
    if (LT_FAILS(LT_PROCESS, "vfork", EAGAIN))
        return fail_to_vfork;
    lt_child_before_vfork();
    if (!lt_self.vfork_state)
        lt_self.vfork_state = vfork_shares_memory() ? LT_VFORK_PENDING : LT_VFORK_COPIES;
    return REAL(vfork);
}

LT_FRAMELESS_HOOK(vfork, lt_before_vfork);

LT_EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    struct lt_spawn_record spawn = {0};
    va_list rest;
    int pid;

    va_start(rest, argument);
    void *parent_tid = va_arg(rest, void *);
    void *tls = va_arg(rest, void *);
    void *child_tid = va_arg(rest, void *);
    va_end(rest);
    if (flags & CLONE_VM)
        lt_self.vfork_state = LT_CLONED_VM;
    else
        spawn = lt_spawn_begin(LT_SPAWN_FORK, NULL);
    if ((pid = LT_FAILS(LT_PROCESS, "clone", EAGAIN)
                   ? -1
                   : REAL(clone)(function, stack, flags, argument, parent_tid, tls, child_tid)) <= 0)
        return pid;
    lt_spawn_done(spawn, pid);
    if (!(flags & (CLONE_THREAD | CLONE_PARENT)))
        lt_child_started(pid, "clone", NULL);
    return pid;
}

/* pidfd_spawn gives a descriptor in place of the pid. */
static pid_t child_of_pidfd(int fd)
{
    char name[32], text[256];
    int saved_errno = errno;

    lt_format(name, sizeof name, "fdinfo/%u", (unsigned)lt_fd_opened(fd, "pidfd_spawn", NULL));
    lt_proc_read(0, 0, name, text, sizeof text);
    errno = saved_errno;
    return (pid_t)lt_number_after(text, "Pid:", 10);
}

static int spawn_program(__typeof__(posix_spawn) *real, bool by_pidfd, int *result, const char *program,
                         const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                         char *const arguments[], char *const environment[])
{
    const char *call = by_pidfd ? "pidfd_spawn" : "posix_spawn";
    LT_PENDING_CALL(call);
    struct lt_spawn_record spawn = lt_spawn_begin(LT_SPAWN_PROGRAM, program);
    uint64_t cloexec_check = lt_cloexec_check(call, program, actions);
    char *room[lt_environment_room(environment)];
    int unwanted, *place = result || by_pidfd ? result : &unwanted;
    int error = LT_FAILS(LT_PROCESS, call, EAGAIN)
                    ? EAGAIN
                    : real(place, program, actions, attributes, arguments,
                           lt_environment_watched(environment, room, LT_COUNT(room)));

    if (error) {
        lt_cloexec_retract(cloexec_check);
    } else if (place) {
        pid_t child = by_pidfd ? child_of_pidfd(*place) : *place;

        lt_spawn_done(spawn, child);
        if (child > 0)
            lt_child_started(child, call, program);
    }
    lt_acquire_failed(LT_PROCESS, call, error, 0);
    return error;
}

#define SPAWN_HOOK(hook, real, by_pidfd)                                                                     \
    __typeof__(posix_spawn)(hook);                                                                           \
    LT_EXPORT int hook(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,           \
                       const posix_spawnattr_t *attributes, char *const arguments[],                         \
                       char *const environment[])                                                            \
    {                                                                                                        \
        return spawn_program(real, by_pidfd, pid, program, actions, attributes, arguments, environment);     \
    }

SPAWN_HOOK(posix_spawn, REAL(posix_spawn), false)
SPAWN_HOOK(posix_spawnp, REAL(posix_spawnp), false)
SPAWN_HOOK(pidfd_spawn, REAL(pidfd_spawn), true)
SPAWN_HOOK(pidfd_spawnp, REAL(pidfd_spawnp), true)

#ifdef LT_OLD_SPAWN_VERSION
static void *old_version(const char *name)
{
    return (void *)(lt_glibc()->l_addr + lt_find_version(lt_glibc(), name, 1)->st_value);
}

/* The old versions hand a script with no #! line to the shell. */
SPAWN_HOOK(lt_old_spawn, old_version("posix_spawn"), false)
SPAWN_HOOK(lt_old_spawnp, old_version("posix_spawnp"), false)
__asm__(".symver lt_old_spawn, posix_spawn@" LT_OLD_SPAWN_VERSION);
__asm__(".symver lt_old_spawnp, posix_spawnp@" LT_OLD_SPAWN_VERSION);
#endif

/* When glibc cannot start the shell, it sets errno and gives the status of a shell that found no command. */
LT_EXPORT int system(const char *command)
{
    LT_PENDING_CALL("system");
    struct lt_spawn_record *spawn = lt_spawn_done(lt_spawn_begin(LT_SPAWN_SHELL, lt_glibc_shell), 0);
    uint64_t cloexec_check = lt_cloexec_check("system", lt_glibc_shell, NULL);
    int saved_errno = errno;

    char **own = lt_environment_lend();

    errno = 0;
    int status = REAL(system)(command);
    lt_environment_take_back(own);
    if (errno && errno != EINTR && (status == -1 || status == W_EXITCODE(127, 0))) {
        lt_acquire_failed(LT_PROCESS, "system", errno, 0);
        if (errno != ECHILD) {
            lt_cloexec_retract(cloexec_check);
            lt_exec_failed(spawn);
        }
    }
    if (!errno)
        errno = saved_errno;
    return status;
}

LT_EXPORT void _exit(int status)
{
    lt_process_quit(status);
    REAL(_exit)(status);
    __builtin_unreachable();
}

LT_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* A program that does not check fork() goes on to kill(-1), which reaches every process of its user. An unset
 * pid would reach its own group, and the negative of -1 init. None may happen because we failed the call. */
LT_EXPORT int kill(pid_t pid, int number)
{
    if (!lt_has_failed_child || pid < -1 || pid > 1)
        return REAL(kill)(pid, number);
    if (lt_enter()) {
        struct lt_misuse_record draft =
            lt_misuse_draft(LT_RELEASED_UNKNOWN, LT_PROCESS, UINT64_MAX, NULL, "kill");

        lt_misuse_confirm(&draft);
        lt_leave();
    }
    errno = ESRCH;
    return -1;
}
