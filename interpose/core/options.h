/* The LEAKTRAIL_ variables, read once at start-up. */
#pragma once

#include <limits.h>

#include "format/job.h"
#include "format/limits.h"

enum lt_unwinder {
    LT_UNWIND_RULES,
    LT_UNWIND_LIBUNWIND,
    LT_UNWIND_CHECK, /* both, and any difference spoils the dump */
};

struct lt_options {
    const char *test; /* or NULL */
    struct lt_kind_set kinds;
    struct lt_limits limits;
    unsigned repeat;           /* how many rounds count, or zero */
    struct lt_kind_set listed; /* the kinds whose sites are to be listed */
    bool lists_sites;
    bool free_stacks; /* the first release of a small block keeps its whole stack */
    uint64_t fail_at; /* a site's key, or zero */
    uint64_t run;
    /* How the run's files begin: its id, and for a rank that `leaktrail run` started, that launch's. */
    char prefix[34];
    bool made_run;
    struct lt_job job;
    enum lt_unwinder unwinder;
    const char *invalid;            /* the variable that makes no sense, if there is one */
    char directory[PATH_MAX - 128]; /* absolute; last, since most of it is never touched */
};

extern struct lt_options lt_options;

/* Returns false if LEAKTRAIL_DIR is not set. Adds what descendants need to the environment. */
bool lt_options_read(void);
