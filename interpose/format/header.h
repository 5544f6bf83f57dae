/* The head of a ledger, and what all records share. */
#pragma once

#include "kinds.h"

#define LT_MAGIC "LKTRAIL\n"
#define LT_SUFFIX ".ltdump"
#define LT_FORMAT_VERSION 6 /* each is a superset of the one before */
#define LT_MAX_LEDGER (UINT64_C(2) << 30)
#define LT_MAX_STRING 4095
#define LT_UNKNOWN UINT64_MAX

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
    LT_REPEATING = 1024,     /* it ran under --repeat */
    LT_LISTING_SITES = 2048, /* it is of the plain run of `leaktrail provoke` */
    LT_PROVOKED = 4096,      /* its run was to fail a call */
    LT_MAIN_RETURNED = 8192, /* in such a run: it did not call exit() itself */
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
    LT_LOCATION,
    LT_IPC,
    LT_REMOVAL,
    LT_PASSED_FD,
    LT_NATIVE_STACK,
    LT_SMALL_BLOCK_STACK,
    LT_ROUND,
    LT_CHANGE,
    LT_HOLDING,
    LT_PEAK,
    LT_KEPT_MEMORY,
    LT_SUPPRESSION,
    LT_SITE,
    LT_FILE_PATH,
    LT_STACK_CONTEXT,
    LT_ALLOWANCE,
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

/* When, where and in which scope something happened. */
struct lt_moment {
    uint64_t time;
    lt_ref stack, scope;
    uint32_t thread;
    lt_ref call; /* the function's name */
};
