/* The records of tests and fixtures. */
#pragma once

#include "header.h"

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
    uint8_t is_added;   /* it is there only because of --repeat */
    lt_ref allowed;     /* a list of kinds that the scope is known to leak, or zero */
};

/* How many handles of one kind a scope acquired, released ones included. */
struct lt_tally_record {
    struct lt_record head;
    uint64_t count;
    lt_ref scope;
    uint32_t kind;
};

/* A region between leaktrail_allow_begin() and leaktrail_allow_end(). */
struct lt_allowance_record {
    struct lt_record head;
    lt_ref kinds, reason; /* as the program gave them */
    lt_ref stack;         /* where it began */
    lt_ref outer;         /* the region around it, or zero */
};
