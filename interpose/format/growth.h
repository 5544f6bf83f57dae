/* The records of repeated tests, of limits, and of what holds a resource. docs/concepts/growth.md has the
 * ideas. */
#pragma once

#include "postmortem.h"

#define LT_WARM_UP_ROUNDS 2
#define LT_MAX_REPEAT 100
#define LT_MAX_HOLDING_BLOCKS 5

enum lt_round_flag {
    LT_ROUND_SETTLED = 1,       /* it left nothing more behind, and so has no changes */
    LT_ROUND_PLACES_PYTHON = 2, /* Python's objects had their stacks in the round before, too */
    LT_ROUND_FAILED = 4,        /* the test failed in it, or could not be run again */
    LT_ROUND_DECLINED = 8,      /* the test is marked to run once */
};

/* One of a test's rounds has ended. A test with very many rounds has a record for only some of them. */
struct lt_round_record {
    struct lt_record head;
    lt_ref scope;
    uint32_t number; /* the test's first run is 1 */
    uint32_t asked;  /* the N of --repeat, or zero */
    uint32_t flags;
    lt_ref reason; /* why it failed or was declined, or zero */
    uint32_t unused;
};

enum lt_change_flag {
    LT_CHANGE_OF_PYTHON = 1,     /* in memory from Python's allocator */
    LT_CHANGE_OF_REFERENCES = 2, /* in the references to an object that is older than the test */
};

/* Where resources come from. */
struct lt_source {
    lt_ref stack, owner;
    lt_ref type; /* a Python object's, or zero */
    uint16_t kind, flags;
};

/* How much more the rounds of a test hold from one source than at its previous round record. */
struct lt_change_record {
    struct lt_record head;
    struct lt_source source;
    int64_t count, bytes;
    lt_ref scope, call;
};

enum lt_holding_flag {
    LT_HOLDING_RUNNER = 1,  /* only the test runner's own objects lead to it */
    LT_HOLDING_BOUNDED = 2, /* the way leads through a container that drops its oldest items */
    LT_HOLDING_ALL_IN_GLOBALS =
        4,              /* a global points to each of the blocks, so there is room for only so many */
    LT_HOLDING_CUT = 8, /* there were more blocks on the way than `blocks` has room for */
};

/* What keeps one of the resources from a stack and a scope alive. With no root and no path, nothing does. */
struct lt_holding_record {
    struct lt_record head;
    lt_ref stack, scope, type;
    uint32_t flags;
    /* For native memory, one of these roots, and then the stacks of the blocks on the way: */
    lt_ref
        global; /* a stack whose one frame lies a byte past the variable's word, as a return address would */
    uint32_t thread;
    lt_ref blocks[LT_MAX_HOLDING_BLOCKS];
    /* For Python: */
    lt_ref path; /* one step to a line, root first */
    lt_ref file; /* of the module that is the root, or zero */
    uint32_t unused;
};

/* A test went over a limit. The record is kept current as the peak rises. */
struct lt_peak_record {
    struct lt_record head;
    uint64_t limit, peak;
    lt_ref scope;
    uint16_t kind, is_bytes;
    struct lt_holder sites[8]; /* at the peak, largest first */
};

/* The memory from a scope that was still allocated after the last test, before the program shut down. */
struct lt_kept_record {
    struct lt_record head;
    uint64_t bytes;
    lt_ref scope;
    uint32_t unused;
};
