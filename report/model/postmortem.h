/* What `leaktrail postmortem` adds to a result. */
#pragma once

#include "model/finding.h"

/* A tracked call that had not returned. */
struct pending_call {
    const char *name;
    const struct list *stack;      /* where it was made; empty for hot calls and most of libc's */
    const struct related *subject; /* the resource that it is about, or NULL */
    const char *waits_for;         /* or NULL */
    size_t children;               /* that a resource which is being released still has */
    struct list related;           /* the first of those */
};

struct thread {
    int id;
    bool crashed, runs_test;
    struct list calls;        /* outermost first */
    const struct list *stack; /* at the very end; empty unless it crashed, or was asked for it */
    const char *state;        /* what the kernel said of it, or NULL */
};

/* An acquisition or a release. */
struct step {
    struct related what;
    double seconds; /* since the process started */
    int thread;
};

struct postmortem {
    const char *program, *end, *test;
    const char *incomplete; /* why its ledger does not tell everything, or NULL */
    int pid, rank;
    bool cut_short, runs_tests;
    struct list threads;
    struct list timeline;     /* steps, oldest first */
    struct list misuse, held; /* findings; the held ones largest first */
};
