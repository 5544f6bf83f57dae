/* Whether an object of the kinds `shm` and `file` still exists. The library and `leaktrail run` both ask, and
 * must agree. Each passes its own way of making a system call. Nothing here opens the object. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "format.h"

#define LT_SHM_DIRECTORY "/dev/shm/"

/* Zero if there is no such file. */
static inline uint64_t lt_file_identity(lt_system_call *kernel, int directory, const char *path)
{
    struct stat status;

    if (kernel(SYS_newfstatat, directory, path, &status, 0) != 0)
        return 0;
    return lt_mix(lt_mix(0, status.st_dev), status.st_ino) | 1;
}

/* What the calling process's names or numbers of this type are relative to. */
static inline uint64_t lt_ipc_space(lt_system_call *kernel, enum lt_ipc_type type)
{
    return lt_file_identity(kernel, AT_FDCWD,
                            type == LT_SHM_FILE ? LT_SHM_DIRECTORY : "/proc/thread-self/ns/ipc");
}

/* The same in every process on the host that sees the object. Never zero. */
static inline uint64_t lt_ipc_key(const struct lt_ipc_name *name)
{
    uint64_t hash = lt_mix(lt_mix(name->space, name->type), (uint32_t)name->number);

    return lt_hash(hash, name->text, strlen(name->text)) | 1;
}

/* False when in doubt. Changes errno. For a file that exists, `bytes` gets its size. */
static inline bool lt_ipc_is_gone(lt_system_call *kernel, const struct lt_ipc_name *name, uint64_t *bytes)
{
    union {
        struct stat file;
        struct shmid_ds segment;
        struct semid_ds set;
        struct msqid_ds queue;
    } status;
    long result;
    bool gone;

    if (name->type == LT_SHM_FILE) {
        result = kernel(SYS_newfstatat, AT_FDCWD, name->text, &status, AT_SYMLINK_NOFOLLOW);
        if (result == 0)
            *bytes = (uint64_t)status.file.st_size;
        gone = result != 0 && errno == ENOENT;
    } else if (name->type == LT_POSIX_QUEUE) {
        /* The kernel refuses this access mode once it has found the queue. A real open would need a close,
         * which cancels the process's mq_notify(). */
        gone = kernel(SYS_mq_open, name->text, O_RDWR | O_WRONLY | O_CLOEXEC, 0, NULL) < 0 && errno == ENOENT;
    } else {
        result = name->type == LT_SYSV_SEGMENT ? kernel(SYS_shmctl, name->number, IPC_STAT, &status)
                 : name->type == LT_SYSV_QUEUE ? kernel(SYS_msgctl, name->number, IPC_STAT, &status)
                                               : kernel(SYS_semctl, name->number, 0, IPC_STAT, &status);
        /* A segment that has been removed lasts while it is attached. */
        gone = result < 0 ? errno == EINVAL || errno == EIDRM
                          : name->type == LT_SYSV_SEGMENT && status.segment.shm_perm.mode & SHM_DEST;
    }
    return gone && lt_ipc_space(kernel, name->type) == name->space;
}

static inline uint64_t lt_file_key(const char *path)
{
    return lt_hash(LT_FILE, path, strlen(path)) | 1;
}

/* A file that has been renamed is gone too, and so is one that has been linked: it has a name to stay under.
 */
static inline bool lt_file_is_gone(lt_system_call *kernel, const char *path, uint64_t *bytes)
{
    struct stat status;

    if (kernel(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    *bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    return !S_ISDIR(status.st_mode) && status.st_nlink > 1;
}
