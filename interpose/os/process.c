#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

#include "os/libc.h"

int32_t lt_pid(void)
{
    return (int32_t)syscall(SYS_getpid);
}

int32_t lt_parent_pid(void)
{
    return (int32_t)syscall(SYS_getppid);
}

uint32_t lt_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool lt_other_threads(void)
{
    struct stat status;

    if (lt_single_threaded())
        return false;
    /* The directory has a link for each thread, besides the usual two. */
    return !lt_stat("/proc/self/task", &status) || status.st_nlink != 3;
}

bool lt_thread_has_ended(int32_t pid, uint32_t thread)
{
    return syscall(SYS_tgkill, pid, thread, 0) != 0 && errno == ESRCH;
}

bool lt_peek_at_child(pid_t pid, siginfo_t *info)
{
    return syscall(SYS_waitid, P_PID, pid, info, WEXITED | WNOHANG | WNOWAIT | __WALL, NULL) == 0;
}

uint64_t lt_limit(int resource, uint64_t otherwise)
{
    struct rlimit limit;

    return syscall(SYS_prlimit64, 0, resource, NULL, &limit) == 0 ? limit.rlim_cur : otherwise;
}

/* qemu-user answers for the program only under the first name, which is gone once the main thread is. */
bool lt_program_path(char *path, size_t size)
{
    return lt_read_link("/proc/self/exe", path, size) || lt_read_link("/proc/thread-self/exe", path, size);
}

bool lt_emulated(void)
{
    char answered[128], real[128];

    return lt_read_link("/proc/self/exe", answered, sizeof answered) &&
           lt_read_link("/proc/thread-self/exe", real, sizeof real) && !lt_same_name(answered, real);
}

void lt_host_name(char *name, size_t size)
{
    struct utsname system;

    if (syscall(SYS_uname, &system) == 0)
        memcpy(name, system.nodename, strnlen(system.nodename, size - 1));
}

uint64_t lt_random(void)
{
    uint64_t value = 0;

    syscall(SYS_getrandom, &value, sizeof value, GRND_NONBLOCK);
    return lt_mix(lt_mix(value, lt_now()), lt_thread_id());
}

static uint64_t time_on(clockid_t clock)
{
    struct timespec now;

    LT_LIBC(clock_gettime)(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t lt_now(void)
{
    return time_on(CLOCK_MONOTONIC);
}

uint64_t lt_wall_clock(void)
{
    return time_on(CLOCK_REALTIME);
}

static struct timespec duration(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
}

void lt_sleep(uint64_t nanoseconds)
{
    struct timespec length = duration(nanoseconds);

    syscall(SYS_nanosleep, &length, NULL);
}

void lt_futex_wait(atomic_uint *word, unsigned value, uint64_t nanoseconds)
{
    struct timespec limit = duration(nanoseconds);

    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit);
}

void lt_futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void lt_assertion_failed(const char *message)
{
    syscall(SYS_write, STDERR_FILENO, message, strlen(message));
    for (;;)
        syscall(SYS_exit_group, 70);
}
