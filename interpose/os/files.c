#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/libc.h"

enum {
    HELPER_STACK = 64 * 1024
};

_Thread_local int lt_open_files;
lt_system_call *const lt_ipc_kernel = syscall;

int lt_open(const char *path, int flags)
{
    return lt_open_at(AT_FDCWD, path, flags);
}

int lt_open_at(int directory, const char *path, int flags)
{
    int no_link = strcmp(path, LT_PROGRAM_LINK) == 0 ? 0 : O_NOFOLLOW;
    int fd = (int)syscall(SYS_openat, directory, path, flags | O_CLOEXEC | no_link, 0600);

    lt_open_files += LT_DEBUG && fd >= 0;
    return fd;
}

void lt_close(int fd)
{
    lt_open_files -= LT_DEBUG;
    syscall(SYS_close, fd);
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
    syscall(SYS_close, 0);
    do_job(job);
    return 0;
}

/* The helper has no exit signal, so neither SIGCHLD nor a plain wait() shows it to the program. */
static void do_job_in_helper(struct file_job *job)
{
    char *stack = lt_map(HELPER_STACK, -1, 0);
    uint64_t mask;

    if (!stack)
        return;
    lt_signal_mask(SIG_SETMASK, UINT64_MAX, &mask);
    int pid = LT_LIBC(clone)(helper_main, stack + HELPER_STACK, CLONE_VM | CLONE_VFORK | CLONE_UNTRACED, job);
    if (pid > 0)
        syscall(SYS_wait4, pid, NULL, __WALL, NULL);
    lt_signal_mask(SIG_SETMASK, mask, NULL);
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

struct buffer {
    char *text;
    size_t size;
};

static int read_text(int fd, void *context)
{
    const struct buffer *buffer = context;
    long length = lt_read(fd, buffer->text, buffer->size - 1);

    buffer->text[length < 0 ? 0 : length] = '\0';
    return length > 0 ? 0 : ESRCH; /* a task's files are empty once it has ended */
}

int lt_read_file(const char *path, char *text, size_t size)
{
    *text = '\0';
    return lt_with_file(path, O_RDONLY, read_text, &(struct buffer){text, size});
}

bool lt_read_link(const char *path, char *text, size_t size)
{
    long length = syscall(SYS_readlinkat, AT_FDCWD, path, text, size - 1);

    text[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

long lt_read(int fd, void *buffer, size_t size)
{
    return syscall(SYS_read, fd, buffer, size);
}

long lt_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, fd, buffer, size, offset);
}

long lt_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    return syscall(SYS_pwrite64, fd, data, size, offset);
}

bool lt_stat(const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0;
}

bool lt_fstat(int fd, struct stat *status)
{
    return syscall(SYS_fstat, fd, status) == 0;
}

void lt_chmod(int fd, mode_t mode)
{
    syscall(SYS_fchmod, fd, mode);
}

int lt_allocate(int fd, uint64_t offset, uint64_t size)
{
    static char zeros[4096];

    while (syscall(SYS_fallocate, fd, 0, offset, size) != 0) {
        if (errno == EINTR)
            continue;
        if (errno != EOPNOTSUPP && errno != ENOSYS)
            return errno;
        for (uint64_t at = offset; at < offset + size; at += sizeof zeros)
            if (lt_write_at(fd, zeros, sizeof zeros, at) != sizeof zeros)
                return ENOSPC;
        break;
    }
    return 0;
}

bool lt_truncate(int fd, uint64_t size)
{
    return syscall(SYS_ftruncate, fd, size) == 0;
}

bool lt_may_read(const char *path)
{
    return syscall(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
}

void lt_unlink(const char *path)
{
    syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

bool lt_rename(const char *from, const char *to)
{
    return syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to) == 0;
}

void lt_make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        syscall(SYS_mkdirat, AT_FDCWD, path, 0777);
        *slash = '/';
    }
}

bool lt_current_directory(char *path, size_t size)
{
    return syscall(SYS_getcwd, path, size) > 0;
}

bool lt_survives_exec(int fd)
{
    long flags = syscall(SYS_fcntl, fd, F_GETFD);

    return flags >= 0 && !(flags & FD_CLOEXEC);
}

int lt_socket_option(int fd, int option)
{
    int value = 0;
    socklen_t size = sizeof value;

    syscall(SYS_getsockopt, fd, SOL_SOCKET, option, &value, &size);
    return value;
}

socklen_t lt_socket_address(int fd, bool of_peer, struct sockaddr_storage *address)
{
    socklen_t size = sizeof *address;

    return syscall(of_peer ? SYS_getpeername : SYS_getsockname, fd, address, &size) == 0 ? size : 0;
}
