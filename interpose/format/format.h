/* The ledger's layout, and the few conventions that the library and the command must agree on.
 * docs/reference/formats.md describes the same for readers of dumps.
 *
 * A ledger is a header followed by records, in the machine's byte order. Records are appended and never
 * move. Each becomes visible by one store to `used`; a reused handle record by one store to its `state`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LT_MAGIC "LKTRAIL\n"
#define LT_SUFFIX ".ltdump"
#define LT_FORMAT_VERSION 4 /* each is a superset of the one before */
#define LT_MAX_LEDGER (UINT64_C(2) << 30)
#define LT_MAX_STRING 4095
#define LT_MAX_FRAMES 32
#define LT_MAX_PARENTS 6
#define LT_MAX_CALLS 6 /* in flight on one thread */
#define LT_UNKNOWN UINT64_MAX
#define LT_NO_RANK (-1)
#define LT_MAX_RANKS (1 << 24)
#define LT_CUDA_ERRORS (-0x10000) /* a CUresult is recorded as this, less its value */

/* Queued to a thread with this value, the signal makes it record its stack and stop for good. */
#define LT_STACK_REQUEST 31 /* SIGSYS */
#define LT_STACK_REQUEST_VALUE 0x4c4b5452

enum lt_kind {
#define LT_KIND(constant, name, family, bond) LT_##constant,
#include "kinds.def"
#undef LT_KIND
    LT_KIND_COUNT
};

enum lt_family {
    LT_FAMILY_LIBC,
    LT_FAMILY_VERBS,
    LT_FAMILY_UCX,
    LT_FAMILY_RDMACM,
    LT_FAMILY_LIBFABRIC,
    LT_FAMILY_CUDA,
    LT_FAMILY_COUNT
};

/* How a kind depends on its parent. */
enum lt_bond {
    LT_BOND_FREE,    /* it may outlive the parent */
    LT_BOND_LOOSE,   /* it may be left behind, but must not be released after the parent */
    LT_BOND_STRICT,  /* it must be released first */
    LT_BOND_AWAITED, /* the parent's release waits for it */
    LT_BOND_HOUSED,  /* it may be left to its context, whose end frees it */
};

struct lt_kind_set {
    uint64_t bits[4];
};

/* A record's offset in the file, divided by 8. Zero refers to nothing. */
typedef uint32_t lt_ref;

enum lt_process_flag {
    LT_FORKED = 1,       /* a copy of its parent, not a new program */
    LT_FIRST = 2,        /* made the run's id */
    LT_LAUNCHER = 4,     /* `leaktrail run` itself, which records only the command's start and wait status */
    LT_TIMED_OUT = 8,    /* the launcher ended the command, at `ended` */
    LT_INTERRUPTED = 16, /* the launcher got a signal that asked for the command to end */
    LT_FROM_KERNEL = 32, /* written by `run --bpf`, for a program that the preload could not follow */
    LT_UNMARKED_TESTS = 256, /* it ran GoogleTest, which did not print the start and end of every test */
    LT_DEATH_TEST = 512,     /* GoogleTest started it to see it die */
};

enum lt_end {
    LT_END_NONE, /* still running, or killed; `status` is the signal if that is known */
    LT_END_EXIT,
    LT_END_QUICK, /* _exit or quick_exit */
    LT_END_EXEC,
};

/* Why the ledger does not tell the whole truth. */
enum lt_trouble {
    LT_TROUBLE_NONE,
    LT_TROUBLE_GROWTH,
    LT_TROUBLE_FULL,
    LT_TROUBLE_MEMORY,
    LT_TROUBLE_UNMAPPABLE,
    LT_TROUBLE_OPTION,
    LT_TROUBLE_BINDING,
    LT_TROUBLE_ADAPTER,
    LT_TROUBLE_SCAN,
    LT_TROUBLE_UNWIND,
    LT_TROUBLE_NO_DUMP, /* in the launcher's ledger, written by a process that could not make its own */
    LT_TROUBLE_NO_BPF,  /* in the launcher's ledger: --bpf could not start */
    LT_TROUBLE_DROPPED, /* in the launcher's ledger: events from the kernel were lost */
    LT_TROUBLE_COUNT
};

enum lt_scan {
    LT_SCAN_NONE,
    LT_SCAN_DONE,
    LT_SCAN_NO_HEAP, /* mappings were scanned, but the program's allocator bypasses the hooks */
};

struct lt_header {
    char magic[8];
    uint32_t version;
    uint32_t size; /* of this header */
    uint64_t used; /* bytes that hold the header and whole records */
    uint64_t checksum;
    uint64_t run;
    uint64_t started, ended; /* CLOCK_MONOTONIC nanoseconds, like every other time here */
    uint64_t wall_clock;     /* CLOCK_REALTIME at `started` */
    struct lt_kind_set kinds;
    int32_t pid, parent_pid;
    uint32_t flags;
    uint32_t end;
    int32_t status;
    uint32_t scan;
    uint32_t trouble;
    int32_t trouble_errno;
    lt_ref program, test;
    char host[72];
    char trouble_text[160];
};

enum lt_record_type {
    LT_PADDING = 1,
    LT_STRING,
    LT_MODULE,
    LT_PYTHON_FRAME,
    LT_STACK,
    LT_SCOPE,
    LT_TALLY,
    LT_HANDLE,
    LT_EVENT,
    LT_HEAP_TOTAL,
    LT_SPAWN,
    LT_MISUSE,
    LT_BLIND_SPOT,
    LT_THREAD,
    LT_CRASH,
    LT_KILLED_CHILD,
    LT_WAITING,
    LT_SCOPE_USAGE,
    LT_SHORTAGE,
    LT_PLACE,
    LT_IPC,
    LT_REMOVAL,
    LT_PASSED_FD,
    LT_NATIVE_STACK,
    LT_RECORD_TYPES
};

struct lt_record {
    uint32_t type;
    uint32_t size; /* in bytes, this head included; a multiple of 8 */
};

struct lt_string_record {
    struct lt_record head;
    char text[]; /* any bytes, ended by a zero */
};

/* Where a process ran. Containers can share a host's name, and have the same pids. */
struct lt_place_record {
    struct lt_record head;
    uint64_t pid_namespace; /* its inode, or zero if that is unknown */
    uint64_t job;           /* this and the rest as in job.h */
    int32_t rank, size;
};

enum lt_module_flag {
    LT_MODULE_PROGRAM = 1,
    LT_MODULE_INTERPRETER = 2,
    LT_MODULE_HOOKED = 4, /* a fabric library, whatever its name */
};

struct lt_module_record {
    struct lt_record head;
    uint64_t bias, start, end;
    lt_ref path;
    uint16_t number; /* what frames call it; counts from 1, in file order */
    uint8_t flags;
    uint8_t build_id_size;
    uint8_t build_id[32];
};

struct lt_python_frame_record {
    struct lt_record head;
    lt_ref file, function; /* the qualified name */
    uint32_t line;
    uint32_t first_line; /* if not zero, the name is not qualified, and this is where its definition begins */
};

/* A frame is a 16-bit tag above a 48-bit value. The tag is a module's number, with a return address;
 * zero, with an address outside every module; or one of these. */
enum lt_frame_tag {
    LT_FRAME_HOOK = 0xfffe,   /* the frames before this one ran inside a hooked call */
    LT_FRAME_PYTHON = 0xffff, /* the value refers to a Python frame record */
};
#define LT_FRAME(tag, value) ((uint64_t)(tag) << 48 | (value))
#define LT_FRAME_TAG(frame) ((unsigned)((frame) >> 48))
#define LT_FRAME_VALUE(frame) ((frame) & ((UINT64_C(1) << 48) - 1))

struct lt_stack_record {
    struct lt_record head;
    uint64_t frames[]; /* innermost first */
};

/* A large heap block's stack has Python frames. This gives the one that a small block would have had. */
struct lt_native_stack_record {
    struct lt_record head;
    lt_ref stack, native;
};

enum lt_scope_type {
    LT_TEST,
    LT_FIXTURE,
};

enum lt_outcome {
    LT_OUTCOME_UNKNOWN,
    LT_PASSED,
    LT_FAILED,
    LT_SKIPPED,
    LT_XFAILED,
    LT_OUTCOMES
};

struct lt_scope_record {
    struct lt_record head;
    uint64_t began, teardown, ended; /* zero until it happens */
    lt_ref name;
    uint32_t thread;
    uint8_t type, outcome;
    uint8_t collecting; /* the adapter is running Python's garbage collector */
    uint8_t unused;
    lt_ref allowed; /* a list of kinds that the scope is known to leak, or zero */
};

/* How many handles of one kind a scope acquired, released ones included. */
struct lt_tally_record {
    struct lt_record head;
    uint64_t count;
    lt_ref scope;
    uint32_t kind;
};

struct lt_moment {
    uint64_t time;
    lt_ref stack, scope;
    uint32_t thread;
    lt_ref call; /* the function's name */
};

enum lt_handle_state {
    LT_UNUSED,
    LT_LIVE,
    LT_RELEASED, /* kept because it outlived its scope, an event refers to it, or it is among the latest */
};

enum lt_handle_flag {
    LT_OUTLIVED = 1,  /* was live when its scope ended; `detail` is from that moment */
    LT_MEMORY = 2,    /* a private anonymous mapping */
    LT_REACHABLE = 4, /* memory that the scan reached */
    LT_INDIRECT = 8,  /* memory that only leaked memory points to */
    LT_IN_EVENT = 16,
    LT_CROWDED = 32,       /* no hook saw it, and other threads were running when it was found */
    LT_RELEASING = 64,     /* inside the call that releases it; `released` says which */
    LT_CLOSING = 128,      /* that call has returned, and left a request that has not completed */
    LT_COUNTED = 256,      /* stands for several alike, and `bytes` says how many */
    LT_TAKEN_OVER = 512,   /* the program acquired it, and then gave it to `owner` */
    LT_HANDED_OVER = 1024, /* inner, but the program can release its owner in a way that leaves it behind */
    LT_CALLED_BACK = 2048, /* made by a tail call from a callback, which has left no frame of the program's */
};

/* The `id` of a thread or a child is the kernel's number for it, with these above. */
#define LT_TASK_DETACHED (UINT64_C(1) << 32) /* a thread that needs no join */
#define LT_TASK_FINISHED (UINT64_C(1) << 33) /* it has ended, and waits to be joined or reaped */
#define LT_TASK_RAN_ON (UINT64_C(1) << 34)   /* it was running when its scope ended */
#define LT_TASK_PIPED (UINT64_C(1) << 35)    /* popen's child, which has no number and ends with its stream */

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
    LT_BLOCKED_BY,  /* `other` is a child that was live at that failure */
    LT_CLOSE_BEGAN, /* and had not finished when its scope ended */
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
    LT_SWEPT,                /* `moment` is in a loop that closes every number */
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

enum lt_blindness {
    LT_NOT_BUILT,       /* the family's headers were missing when leaktrail was built */
    LT_OTHER_NAMESPACE, /* dlmopen */
    LT_DIRECT_ACCESS,   /* the path is a device that was opened outside every hook */
    LT_BLINDNESSES
};

/* A library that is loaded, and cannot be watched. */
struct lt_blind_spot_record {
    struct lt_record head;
    lt_ref path;
    uint16_t reason, family;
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
struct lt_opening {
    uint64_t serial;
    lt_ref stack, scope, call, owner;
};

/* A descriptor that was open, and not meant to be, when another program started. After a fork, it may have
 * been opened by an ancestor, and `opening` then refers to records in that one's ledger. */
struct lt_passed_record {
    struct lt_record head;
    struct lt_moment moment;
    struct lt_opening opening;
    uint64_t opener_started; /* this and the pid are as in that ledger's header */
    int32_t opener_pid;
    int32_t fd;
    lt_ref program; /* zero if it did not start after all */
    char detail[180];
};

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

/* An `shm` was removed, whoever created it. In the launcher's ledger: it was gone when the run ended. */
struct lt_removal_record {
    struct lt_record head;
    uint64_t key; /* zero if the record is not in use */
    struct lt_moment moment;
};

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
    LT_OVERFLOW = 1, /* the address is near the stack pointer */
    LT_HANDLED = 2,  /* it went on to a handler of the program's, and may have been survived */
    LT_EXITED = 4,   /* that handler exited */
    LT_ASKED = 8,    /* no crash, but the answer to LT_STACK_REQUEST */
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

static inline uint64_t lt_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static inline uint64_t lt_hash(uint64_t hash, const void *data, size_t size)
{
    const char *bytes = data;
    uint64_t word;

    hash = lt_mix(hash + 1, size);
    for (; size >= 8; size -= 8, bytes += 8) {
        memcpy(&word, bytes, 8);
        hash = lt_mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)bytes[size - 1];
    return lt_mix(hash, word);
}

static inline uint64_t lt_checksum_header(const struct lt_header *header)
{
    struct lt_header copy = *header;

    copy.checksum = 0;
    return lt_hash(0, &copy, sizeof copy);
}

/* Other threads update `live` and their own records without a lock up to the last instant, so those are left
 * out. */
static inline uint64_t lt_checksum_record(uint64_t sum, const struct lt_record *record)
{
    size_t live = offsetof(struct lt_heap_total_record, live), rest = live + sizeof(struct lt_amount);

    if (record->type == LT_THREAD)
        return lt_hash(sum, record, sizeof *record);
    if (record->type != LT_HEAP_TOTAL)
        return lt_hash(sum, record, record->size);
    return lt_hash(lt_hash(sum, record, live), (const char *)record + rest, record->size - rest);
}

static inline const char *lt_kind_name(unsigned kind)
{
    static const char *const names[] = {
#define LT_KIND(constant, name, family, bond) name,
#include "kinds.def"
#undef LT_KIND
    };
    return names[kind];
}

static inline enum lt_family lt_kind_family(unsigned kind)
{
    static const uint8_t families[] = {
#define LT_KIND(constant, name, family, bond) LT_FAMILY_##family,
#include "kinds.def"
#undef LT_KIND
    };
    return (enum lt_family)families[kind];
}

static inline enum lt_bond lt_kind_bond(unsigned kind)
{
    static const uint8_t bonds[] = {
#define LT_KIND(constant, name, family, bond) LT_BOND_##bond,
#include "kinds.def"
#undef LT_KIND
    };
    return (enum lt_bond)bonds[kind];
}

static inline bool lt_kind_in(const struct lt_kind_set *set, unsigned kind)
{
    return set->bits[kind / 64] >> kind % 64 & 1;
}

static inline bool lt_family_in(const struct lt_kind_set *set, unsigned family)
{
    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (lt_kind_family(kind) == family && lt_kind_in(set, kind))
            return true;
    return false;
}

/* Sets or clears the kinds that a name, or a prefix and `*`, stands for. Returns false if there are none. */
static inline bool lt_kinds_change(struct lt_kind_set *set, const char *pattern, size_t size, bool on)
{
    bool prefix = size > 0 && pattern[size - 1] == '*', found = false;

    size -= prefix;
    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++) {
        uint64_t bit = UINT64_C(1) << kind % 64, *word = &set->bits[kind / 64];

        if (strncmp(lt_kind_name(kind), pattern, size) != 0 || (!prefix && lt_kind_name(kind)[size]))
            continue;
        *word = on ? *word | bit : *word & ~bit;
        found = true;
    }
    return found;
}

/* Reads a list such as "fd,ibv_*" or "-heap". Returns NULL, or the place of the first word that names no
 * kind. A list that leaves nothing selected is wrong as a whole. */
static inline const char *lt_kinds_parse(struct lt_kind_set *set, const char *list)
{
    const struct lt_kind_set none = {{0}};

    *set = none;
    if (list[strspn(list, ", ")] == '-')
        lt_kinds_change(set, "*", 1, true);
    for (const char *word = list; *(word += strspn(word, ", ")); word += strcspn(word, ", ")) {
        bool drop = *word == '-';

        if (!lt_kinds_change(set, word + drop, strcspn(word, ", ") - drop, !drop))
            return word;
    }
    return memcmp(set, &none, sizeof none) ? NULL : list;
}
