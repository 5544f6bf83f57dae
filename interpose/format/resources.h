/* The records of resources, and of what went wrong with them. */
#pragma once

#include "header.h"

#define LT_MAX_PARENTS 6
#define LT_CUDA_ERRORS (-0x10000) /* a CUresult is recorded as this, less its value */

enum lt_handle_state {
    LT_UNUSED,
    LT_LIVE,
    LT_RELEASED, /* kept because it outlived its scope, an event refers to it, or it is among the latest */
};

enum lt_handle_flag {
    LT_OUTLIVED = 1,  /* was live when its scope ended; `detail` is from that moment */
    LT_MEMORY = 2,    /* a private anonymous mapping */
    LT_REACHABLE = 4, /* memory or an object that the scan reached; for other kinds see record/globals.h */
    LT_INDIRECT = 8,  /* memory that only leaked memory points to */
    LT_IN_EVENT = 16,
    LT_MAYBE_TRANSIENT = 32, /* no hook saw it opened, and another thread may have had it open only briefly */
    LT_RELEASING = 64,       /* inside the call that releases it; `released` says which */
    LT_CLOSING = 128,        /* that call has returned, and left a request that has not completed */
    LT_COUNTED = 256,        /* stands for several alike, and `bytes` says how many */
    LT_TAKEN_OVER = 512,     /* the program acquired it, and then gave it to `owner` */
    LT_HANDED_OVER = 1024,   /* inner, but the program can release its owner in a way that leaves it behind */
    LT_CALLED_BACK = 2048, /* made by a tail call from a callback, which has left no frame of the program's */
    LT_ARENA = 4096,       /* memory that Python's interpreter mapped for its own objects and frames */
    LT_SERVED = 8192,      /* a socket that the asyncio server of a wider fixture accepted */
};

/* The `id` of a thread or a child is the kernel's number for it, with these above. */
#define LT_TASK_DETACHED (UINT64_C(1) << 32)       /* a thread that needs no join */
#define LT_TASK_FINISHED (UINT64_C(1) << 33)       /* it has ended, and waits to be joined or reaped */
#define LT_TASK_OUTLIVED_SCOPE (UINT64_C(1) << 34) /* it was running when its scope ended */
#define LT_TASK_PIPED (UINT64_C(1) << 35) /* popen's child, which has no number and ends with its stream */

struct lt_handle_record {
    struct lt_record head;
    uint32_t state;
    uint16_t kind, flags;
    uint64_t serial; /* unique in the process; the pieces of a split mapping share one */
    uint64_t id;     /* number or address */
    uint64_t bytes;
    uint64_t thread_started;          /* zero for the main thread, and for one that a fixture started */
    uint64_t parents[LT_MAX_PARENTS]; /* serials */
    struct lt_moment acquired, released;
    lt_ref owner; /* the stack of the tracked call inside which it was acquired */
    char detail[180];
};

enum lt_event_type {
    LT_PARENT_RELEASED, /* `other` is the parent */
    LT_RELEASE_FAILED,
    LT_BLOCKED_BY,         /* `other` is a child that was live at that failure */
    LT_CLOSE_BEGAN,        /* and had not finished when its scope ended */
    LT_FREED_WITH_PRIMARY, /* by the last release of a CUDA primary context, outside all scopes */
    LT_ABANDONED, /* nobody owned it: a fixture cancelled all tasks, or a loop was closed under a transport */
    LT_EVENT_TYPES
};

struct lt_event_record {
    struct lt_record head;
    uint64_t subject, other; /* serials */
    struct lt_moment moment;
    uint32_t type;
    int32_t error; /* an errno, or the library's own negative status */
};

enum lt_misuse_type {
    LT_RELEASED_TWICE,
    LT_RELEASED_UNKNOWN,
    LT_CLOSED_UNDER_OWNER, /* `earlier` is the close, and `moment` is the owner's own, if that came */
    LT_UNMAPPED_REGISTERED,
    LT_ACKNOWLEDGED_SURPLUS, /* `bytes` more events than the CQ at `id` had */
    LT_CLOSE_ALL_LOOP,       /* `moment` is in a loop that closes every number */
    LT_USED_AFTER_RELEASE,   /* the call of `moment` failed with EBADF */
    LT_MISUSE_TYPES
};

enum lt_misuse_state {
    LT_DISMISSED,
    LT_SUSPECTED, /* the call has not returned; if it succeeds, the record is dismissed */
    LT_CONFIRMED,
};

/* A wrong release. It has its own copy of what is known about the resource, whose record may be gone. */
struct lt_misuse_record {
    struct lt_record head;
    uint32_t state;
    uint16_t type, kind;
    uint64_t count; /* of those with the same stacks */
    uint64_t id, bytes;
    uint64_t offset; /* of the released pointer in the resource */
    struct lt_moment acquired, earlier, moment;
    lt_ref owner;  /* as in a handle */
    lt_ref inside; /* the stack of the tracked call inside which it was released */
    int32_t error;
    char detail[180];
};

struct lt_amount {
    uint64_t count, bytes;
};

/* The live heap blocks of one stack, scope and owner. The exit scan fills in the last three amounts. */
struct lt_heap_total_record {
    struct lt_record head;
    lt_ref stack, scope, owner, call;
    struct lt_amount live;
    struct lt_amount reachable;
    struct lt_amount lost;
    struct lt_amount behind; /* memory from any site that only `lost` points to */
};
