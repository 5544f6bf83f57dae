/* POSIX and System V shared memory, semaphores and queues.
 *
 * A call that may either create or open does not say which it did. So it is first made with the flag that
 * allows only creation, and if that fails in any way, as the program asked. */
#include "kinds/shm/shm.h"

#include <mqueue.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "format/ipc.h"
#include "kinds/fd/descriptors.h"
#include "os/libc.h"
#include "record/owner.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"

#define SEMAPHORE_PREFIX LT_SHM_DIRECTORY "sem."

struct creation {
    uint64_t began;
    int saved_errno;
    bool created;
};

static struct creation begin(void)
{
    return (struct creation){lt_now(), errno, false};
}

/* After the exclusive call. Returns true if the program's own must follow. */
static bool must_repeat(struct creation *creation, bool succeeded, bool was_asked_for)
{
    creation->created = succeeded;
    if (succeeded || was_asked_for)
        return false;
    errno = creation->saved_errno;
    return true;
}

static struct lt_ipc_target named(enum lt_ipc_type type, const char *prefix, const char *name)
{
    return (struct lt_ipc_target){type, prefix, name, 0};
}

static struct lt_ipc_target numbered(enum lt_ipc_type type, int number)
{
    return (struct lt_ipc_target){type, .number = number};
}

static int removed(int result, struct lt_ipc_target target, const char *call)
{
    if (result == 0)
        lt_ipc_removed(target, call);
    return result;
}

LT_EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
    LT_PENDING_CALL("shm_open");

    if (LT_FAILS(LT_SHM, "shm_open", EMFILE))
        return -1;
    struct creation creation = begin();
    int fd = flags & O_CREAT ? REAL(shm_open)(name, flags | O_EXCL, mode) : -1;

    if (must_repeat(&creation, fd >= 0, flags & O_CREAT && flags & O_EXCL))
        fd = REAL(shm_open)(name, flags, mode);
    if (creation.created && !(flags & O_PATH))
        lt_ipc_created(named(LT_SHM_FILE, LT_SHM_DIRECTORY, name), "POSIX shared memory", "shm_open", 0,
                       creation.began, 0);
    return lt_fd_opened(fd, "shm_open", name);
}

LT_EXPORT int shm_unlink(const char *name)
{
    return removed(REAL(shm_unlink)(name), named(LT_SHM_FILE, LT_SHM_DIRECTORY, name), "shm_unlink");
}

/* What glibc allocates to remember the semaphore is inner to it. Before 2.34, a hook sees its mapping too. */
static sem_t *open_semaphore(const char *name, int flags, mode_t mode, unsigned value)
{
    struct creation creation = begin();
    struct lt_owner outer;
    lt_ref stack = lt_owner_push_here(&outer);
    sem_t *semaphore = flags & O_CREAT ? REAL(sem_open)(name, flags | O_EXCL, mode, value) : SEM_FAILED;

    if (must_repeat(&creation, semaphore != SEM_FAILED, flags & O_CREAT && flags & O_EXCL))
        semaphore = REAL(sem_open)(name, flags, mode, value);
    lt_owner_pop(&outer);
    if (creation.created)
        lt_ipc_created(named(LT_SHM_FILE, SEMAPHORE_PREFIX, name), "named semaphore", "sem_open", stack,
                       creation.began, 0);
    return semaphore;
}

LT_EXPORT sem_t *sem_open(const char *name, int flags, ...)
{
    LT_PENDING_CALL("sem_open");
    va_list rest;

    if (LT_FAILS(LT_SHM, "sem_open", EMFILE))
        return SEM_FAILED;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    unsigned value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    return open_semaphore(name, flags, mode, value);
}

LT_EXPORT int sem_unlink(const char *name)
{
    return removed(REAL(sem_unlink)(name), named(LT_SHM_FILE, SEMAPHORE_PREFIX, name), "sem_unlink");
}

LT_EXPORT mqd_t mq_open(const char *name, int flags, ...)
{
    LT_PENDING_CALL("mq_open");
    struct creation creation = begin();
    va_list rest;

    if (LT_FAILS(LT_SHM, "mq_open", EMFILE))
        return -1;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    struct mq_attr *attributes = flags & O_CREAT ? va_arg(rest, struct mq_attr *) : NULL;
    va_end(rest);
    mqd_t queue = flags & O_CREAT ? REAL(mq_open)(name, flags | O_EXCL, mode, attributes) : -1;
    if (must_repeat(&creation, queue >= 0, flags & O_CREAT && flags & O_EXCL))
        queue = REAL(mq_open)(name, flags, mode, attributes);
    if (creation.created)
        lt_ipc_created(named(LT_POSIX_QUEUE, "", name), "POSIX message queue", "mq_open", 0, creation.began,
                       0);
    return lt_fd_opened(queue, "mq_open", name);
}

LT_EXPORT int mq_unlink(const char *name)
{
    return removed(REAL(mq_unlink)(name), named(LT_POSIX_QUEUE, "", name), "mq_unlink");
}

static int real_get(enum lt_ipc_type type, key_t key, size_t size, int flags)
{
    if (type == LT_SYSV_SEGMENT)
        return REAL(shmget)(key, size, flags);
    return type == LT_SYSV_QUEUE ? REAL(msgget)(key, flags) : REAL(semget)(key, (int)size, flags);
}

/* A private key creates whatever the flags say. */
static int get(enum lt_ipc_type type, const char *noun, const char *call, key_t key, size_t size, int flags)
{
    LT_PENDING_CALL(call);
    bool may_create = key == IPC_PRIVATE || flags & IPC_CREAT;
    uint64_t bytes = type == LT_SYSV_SEGMENT ? size : 0;
    struct creation creation = begin();

    if (may_create && LT_FAILS(LT_SHM, call, ENOSPC))
        return -1;
    int number = may_create ? real_get(type, key, size, flags | IPC_EXCL) : -1;

    if (must_repeat(&creation, number >= 0, may_create && flags & IPC_EXCL))
        number = real_get(type, key, size, flags);
    if (creation.created)
        lt_ipc_created(numbered(type, number), noun, call, 0, creation.began, bytes);
    else if (number < 0 && !(flags & SHM_HUGETLB)) /* UCX always tries huge pages first */
        lt_acquire_failed(LT_SHM, call, errno, bytes);
    return number;
}

LT_EXPORT int shmget(key_t key, size_t size, int flags)
{
    return get(LT_SYSV_SEGMENT, "System V segment", "shmget", key, size, flags);
}

LT_EXPORT int semget(key_t key, int count, int flags)
{
    return get(LT_SYSV_SEMAPHORES, "System V semaphore set", "semget", key, (size_t)count, flags);
}

LT_EXPORT int msgget(key_t key, int flags)
{
    return get(LT_SYSV_QUEUE, "System V message queue", "msgget", key, 0, flags);
}

LT_EXPORT int shmctl(int number, int command, struct shmid_ds *status)
{
    int result = REAL(shmctl)(number, command, status);

    return command == IPC_RMID ? removed(result, numbered(LT_SYSV_SEGMENT, number), "shmctl") : result;
}

/* The optional argument is a union of an int and pointers, which is passed as a pointer is. */
LT_EXPORT int semctl(int number, int member, int command, ...)
{
    va_list rest;

    va_start(rest, command);
    int result = REAL(semctl)(number, member, command, va_arg(rest, void *));
    va_end(rest);
    return command == IPC_RMID ? removed(result, numbered(LT_SYSV_SEMAPHORES, number), "semctl") : result;
}

LT_EXPORT int msgctl(int number, int command, struct msqid_ds *status)
{
    int result = REAL(msgctl)(number, command, status);

    return command == IPC_RMID ? removed(result, numbered(LT_SYSV_QUEUE, number), "msgctl") : result;
}
