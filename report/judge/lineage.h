/* Joins the dumps of each run into a tree, and settles which test each scope and process belongs to. */
#pragma once

#include "load/dump.h"
#include "result.h"

/* One execution of a test. The processes of one run share it, so their counts add up. */
struct attempt {
    struct test *test;
    struct list ranks;          /* that took part */
    struct lt_kind_set allowed; /* what it says that it leaks */
};

struct ending {
    enum {
        ENDED, /* by exit, _exit or exec */
        CRASHED,
        KILLED,
        HUNG,
        RUNNING,
        VANISHED, /* nobody saw how */
    } type;
    int signal;
    const struct lt_crash_record *crash; /* or NULL */
    struct list waiting;                 /* a record for each thread, if it hung or is running */
};

/* A program image: a process that calls exec goes on as another of these. */
struct process {
    const struct dump *dump;
    const char *program;
    struct process *parent;
    struct list children;
    const struct lt_header *launcher; /* `leaktrail run`'s record, if this is its command */
    struct attempt *attempt;          /* for what is outside its own scopes */
    struct map attempt_by_scope;
    bool is_whole_test; /* it is the command, or was given a test name of its own */
    bool has_scopes, has_tests_below;
    struct ending ending;
    bool has_hung_child;
};

/* A start of a program that left no dump. */
struct missing {
    const char *program;
    int pid;
    const struct process *parent; /* NULL if `leaktrail run` started it */
    const struct attempt *attempt;
    bool is_whole_test;
};

struct lineage {
    struct list processes; /* parents before their children */
    struct list missing;
};

/* Also fills in the result's tests, kinds and counts. */
struct lineage trace_lineage(struct list *dumps, struct result *result);

struct attempt *attempt_in(const struct process *process, lt_ref scope);

static inline bool is_test_process(const struct process *process)
{
    return process->is_whole_test || process->has_scopes;
}
