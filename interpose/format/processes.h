/* The records about a process as a whole, and about what it shares with others. */
#pragma once

#include "header.h"

#define LT_NO_RANK (-1)
#define LT_MAX_RANKS (1 << 24)

/* Where a process ran. Containers can share a host's name, and have the same pids. */
struct lt_location_record {
    struct lt_record head;
    uint64_t pid_namespace; /* its inode, or zero if that is unknown */
    uint64_t job;           /* this and the rest as in job.h */
    int32_t rank, size;
};

enum lt_blind_spot_reason {
    LT_NOT_BUILT,       /* the family's headers were missing when leaktrail was built */
    LT_OTHER_NAMESPACE, /* dlmopen */
    LT_DIRECT_ACCESS,   /* the path is a device that was opened outside every hook */
    LT_UNKNOWN_ABI,     /* of an MPI */
    LT_BLIND_SPOT_REASONS
};

/* A library that is loaded, and cannot be watched. */
struct lt_blind_spot_record {
    struct lt_record head;
    lt_ref path;
    uint16_t reason, family;
};

/* A line from the program's __lsan_default_suppressions(). */
struct lt_suppression_record {
    struct lt_record head;
    lt_ref line;
    uint32_t unused;
};

enum lt_spawn_type {
    LT_SPAWN_NONE, /* an exec that failed */
    LT_SPAWN_FORK,
    LT_SPAWN_PROGRAM, /* exec or posix_spawn */
    LT_SPAWN_SHELL,   /* system or popen, which do not tell the pid */
    LT_SPAWN_TYPES
};

struct lt_spawn_record {
    struct lt_record head;
    uint64_t time;
    uint32_t type;
    int32_t pid;
    lt_ref scope, program;
};

/* Where a descriptor came from, as in its handle. All zero for one that has none. */
struct lt_fd_origin {
    uint64_t serial;
    lt_ref stack, scope, call, owner;
};

/* A descriptor that another program inherited by accident. After a fork, it may have been opened by an
 * ancestor, and `opening` then refers to records in that ancestor's ledger. */
struct lt_passed_fd_record {
    struct lt_record head;
    struct lt_moment moment;
    struct lt_fd_origin opening;
    uint64_t opener_started; /* this and the pid are as in that ledger's header */
    int32_t opener_pid;
    int32_t fd;
    lt_ref program; /* zero if it did not start after all */
    char detail[180];
};

/* Like syscall(), for the functions of ipc.h. */
typedef long lt_system_call(long number, ...);

enum lt_ipc_type {
    LT_SHM_FILE, /* POSIX shared memory or a named semaphore */
    LT_POSIX_QUEUE,
    LT_SYSV_SEGMENT,
    LT_SYSV_SEMAPHORES,
    LT_SYSV_QUEUE,
    LT_IPC_TYPES
};

struct lt_ipc_name {
    uint64_t space; /* stands for the directory, or the IPC namespace */
    uint32_t type;
    int32_t number; /* for System V */
    char text[272]; /* for the others: a file's path, or a queue's name without its slash */
};

/* How to look for a live `shm`. The handle's `id` is the name's key, as in ipc.h. */
struct lt_ipc_record {
    struct lt_record head;
    uint64_t serial; /* the handle's; zero if the record is not in use */
    struct lt_ipc_name name;
};

/* Where a live `file` is. The handle's `id` is the path's key, as in ipc.h. */
struct lt_file_record {
    struct lt_record head;
    uint64_t serial; /* the handle's; zero if the record is not in use */
    char path[];     /* absolute, and without symbolic links */
};

/* An `shm` was removed, whoever created it. In the launcher's ledger: it or a `file` was gone when the run
 * ended. */
struct lt_removal_record {
    struct lt_record head;
    uint64_t key; /* zero if the record is not in use */
    struct lt_moment moment;
};
