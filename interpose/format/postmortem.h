/* The records that explain a crash, a hang or a shortage. */
#pragma once

#include "header.h"

#define LT_MAX_CALLS 6 /* in flight on one thread */

/* Queued to a thread with this value, the signal makes it record its stack and stop for good. */
#define LT_STACK_REQUEST 31 /* SIGSYS */
#define LT_STACK_REQUEST_VALUE 0x4c4b5452

enum lt_heap_call {
    LT_NO_HEAP_CALL,
    LT_MALLOC,
    LT_CALLOC,
    LT_REALLOC,
    LT_FREE,
    LT_MEMALIGN,
    LT_ALIGNED_ALLOC,
    LT_POSIX_MEMALIGN,
    LT_VALLOC,
    LT_PVALLOC,
    LT_HEAP_CALLS
};

struct lt_pending_call {
    uint64_t
        subject; /* the address of the fabric object that it is about, or a descriptor plus one, or zero */
    lt_ref name, stack;
};

/* A thread, and the tracked calls that it is inside, outermost first. */
struct lt_thread_record {
    struct lt_record head;
    uint32_t id; /* zero if the record is not in use */
    uint32_t depth;
    uint32_t heap_call; /* inside all the others */
    uint32_t unused;
    struct lt_pending_call calls[LT_MAX_CALLS];
};

enum lt_crash_flag {
    LT_OVERFLOW = 1,  /* the address is near the stack pointer */
    LT_HANDLED = 2,   /* it went on to a handler of the program's, and may have been survived */
    LT_EXITED = 4,    /* that handler exited */
    LT_REQUESTED = 8, /* no crash, but the answer to LT_STACK_REQUEST */
};

struct lt_crash_record {
    struct lt_record head;
    struct lt_moment moment;
    uint64_t address;
    int32_t signal, code; /* of the first fault, if a handler then raised another */
    uint32_t flags, unused;
};

struct lt_killed_child_record {
    struct lt_record head;
    uint64_t time;
    int32_t pid, signal;
};

/* In the launcher's ledger: what the kernel said of a thread when the time was up. */
struct lt_waiting_record {
    struct lt_record head;
    int32_t pid, thread;
    char text[200];
};

struct lt_usage {
    uint64_t resident;
    uint64_t kept; /* free, but not given back by the allocator; or LT_UNKNOWN */
};

struct lt_scope_usage_record {
    struct lt_record head;
    struct lt_usage before, after;
    lt_ref scope, unused;
};

/* A limit is LT_UNKNOWN, or for those from files zero, if there is none. */
enum lt_figure {
    LT_FILE_LIMIT,
    LT_SYSTEM_FILE_LIMIT,
    LT_ADDRESS_SPACE,
    LT_ADDRESS_SPACE_LIMIT,
    LT_DATA,
    LT_DATA_LIMIT,
    LT_PINNED,
    LT_LOCKED_LIMIT,
    LT_THREADS,
    LT_TASK_LIMIT,
    LT_CGROUP_TASK_LIMIT,
    LT_COMMITTED,
    LT_COMMIT_LIMIT,
    LT_AVAILABLE,
    LT_OVERCOMMIT_MODE,
    LT_MAP_COUNT_LIMIT,
    LT_FIGURES
};

struct lt_holder {
    uint64_t count, bytes; /* the count is zero in an unused one */
    lt_ref stack, scope, call;
    uint32_t kind;
};

/* An acquisition failed for lack of resources. The rest is from the first time, with that stack and scope. */
struct lt_shortage_record {
    struct lt_record head;
    struct lt_moment moment;
    uint64_t count, bytes;
    uint32_t kind;
    int32_t error;
    struct lt_usage usage;
    uint64_t figures[LT_FIGURES];
    struct lt_holder scopes[4], sites[8]; /* largest first */
};

static inline const char *lt_heap_call_name(unsigned call)
{
    static const char *const names[LT_HEAP_CALLS] = {NULL,     "malloc",   "calloc",        "realloc",
                                                     "free",   "memalign", "aligned_alloc", "posix_memalign",
                                                     "valloc", "pvalloc"};

    return names[call];
}
