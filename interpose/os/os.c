#include "os/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <time.h>

#include "os/arch.h"
#include "os/libc.h"

enum {
    KERNEL_SIGSET_SIZE = 8,
    HELPER_STACK = 64 * 1024,
    RESERVE = 2 * 1024 * 1024,
};

static atomic_size_t mapped_so_far;

size_t lt_page_size(void)
{
    return (size_t)getpagesize();
}

size_t lt_round_to_pages(size_t size)
{
    return (size + lt_page_size() - 1) & -lt_page_size();
}

/* Untouched pages, given up when the program has used all the rest of its memory limit. That is when the
 * ledger is needed most. */
static char *reserve;
static atomic_size_t reserve_left;

void lt_reserve_memory(void)
{
    if ((reserve = lt_map(RESERVE, -1, 0)))
        reserve_left = RESERVE;
}

static bool give_up_reserve(size_t size)
{
    size_t left = reserve_left;

    while (left >= size && !atomic_compare_exchange_weak(&reserve_left, &left, left - size))
        continue;
    return left >= size && syscall(SYS_munmap, reserve + left - size, size) == 0;
}

/* The hint keeps us out of holes that the program has unmapped and means to fill with MAP_FIXED. */
void *lt_map(size_t size, int fd, uint64_t offset)
{
    uintptr_t hint = lt_private_base() + atomic_fetch_add(&mapped_so_far, lt_round_to_pages(size));
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    long address = syscall(SYS_mmap, hint, size, PROT_READ | PROT_WRITE, flags, fd, offset);

    while (address == -1 && errno == ENOMEM && give_up_reserve(lt_round_to_pages(size)))
        address = syscall(SYS_mmap, hint, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    return address == -1 ? NULL : (void *)address;
}

void lt_unmap(void *pages, size_t size)
{
    if (pages)
        syscall(SYS_munmap, pages, size);
}

struct lt_range lt_own_memory(void)
{
    return (struct lt_range){lt_private_base(), lt_private_base() + mapped_so_far};
}

/* The kernel is asked to compare the word, and then to wake and move no waiters. */
bool lt_readable(uintptr_t address)
{
    uint32_t unused = 0;

    return syscall(SYS_futex, address & ~(uintptr_t)3, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) >= 0 ||
           errno == EAGAIN;
}

uint64_t lt_now(void)
{
    struct timespec now;

    LT_LIBC(clock_gettime)(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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

uint32_t lt_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

bool lt_other_threads(void)
{
    struct stat status;

    if (__libc_single_threaded)
        return false;
    /* The directory has a link for each thread, besides the usual two. */
    return syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) != 0 || status.st_nlink != 3;
}

void lt_futex_wait(atomic_uint *word, unsigned value, uint64_t nanoseconds)
{
    struct timespec limit = duration(nanoseconds);

    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit);
}

void lt_futex_wake(atomic_uint *word, int waiters)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, waiters);
}

int lt_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

void lt_close(int fd)
{
    syscall(SYS_close, fd);
}

bool lt_fstat(int fd, struct stat *status)
{
    return syscall(SYS_fstat, fd, status) == 0;
}

bool lt_read_link(const char *path, char *text, size_t size)
{
    long length = syscall(SYS_readlinkat, AT_FDCWD, path, text, size - 1);

    text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* Only the first link is one that qemu-user answers for the program. It is gone once the main thread is. */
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

struct file_job {
    const char *path;
    int flags;
    int (*use)(int fd, void *context);
    void *context;
    int error;
};

static void do_job(struct file_job *job)
{
    int fd = lt_open(job->path, job->flags);

    job->error = fd < 0 ? errno : job->use(fd, job->context);
    if (fd >= 0)
        lt_close(fd);
}

/* The table and the limits that change here are the helper's copies. */
static int helper_main(void *job)
{
    struct rlimit limit;

    if (syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    }
    lt_close(0);
    do_job(job);
    return 0;
}

/* The helper has no exit signal, so neither SIGCHLD nor a plain wait() shows it to the program. */
static void do_job_in_helper(struct file_job *job)
{
    char *stack = lt_map(HELPER_STACK, -1, 0);
    uint64_t all = ~UINT64_C(0), mask;
    int pid;

    if (!stack)
        return;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, KERNEL_SIGSET_SIZE);
    pid = LT_LIBC(clone)(helper_main, stack + HELPER_STACK, CLONE_VM | CLONE_VFORK | CLONE_UNTRACED, job);
    if (pid > 0)
        syscall(SYS_wait4, pid, NULL, __WALL, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
    lt_unmap(stack, HELPER_STACK);
}

int lt_with_file(const char *path, int flags, int (*use)(int fd, void *context), void *context)
{
    struct file_job job = {path, flags, use, context, 0};

    do_job(&job);
    if (job.error == EMFILE)
        do_job_in_helper(&job);
    return job.error;
}

bool lt_list_numbers(int directory, void (*visit)(int directory, int number, void *context), void *context)
{
    _Alignas(struct dirent64) char buffer[1024];
    long size;

    while ((size = syscall(SYS_getdents64, directory, buffer, sizeof buffer)) > 0) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(buffer + at))->d_reclen) {
            const char *digit = buffer + at + offsetof(struct dirent64, d_name);
            int number = 0;

            if (*digit == '.')
                continue;
            for (; *digit; digit++)
                number = number * 10 + (*digit - '0');
            visit(directory, number, context);
        }
    }
    return size == 0;
}
