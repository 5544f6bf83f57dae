/* The processes of a run, and the test that each belongs to. */
#pragma once

#include "load/dump.h"
#include "model/result.h"

/* One execution of a test. The processes that take part share it, so their counts add up. */
struct attempt {
    const struct test *test;
    struct list ranks;          /* that took part */
    bool is_added;              /* by --repeat, so that it does not count as a run */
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
    bool is_whole_test; /* it is the command, perhaps behind launchers, or was given a test name of its own */
    bool runs_project;  /* some of its code is, or may be, the project's */
    bool runs_scripts;  /* it is an interpreter other than Python */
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
    struct list dumps;     /* in the order in which they began */
    struct map pid_spaces; /* a name for each dump; a pid means the same in the dumps that share it */
    struct list processes; /* parents before their children */
    struct list missing;
};

/* `scope` may be zero. */
const struct attempt *process_attempt(const struct process *process, lt_ref scope);
bool process_is_below_scopes(const struct process *process);
bool process_is_test(const struct process *process);
/* Whether the process is the first of its rank. */
bool process_begins_rank(const struct process *process);
/* Whether it had no chance to release what it held. */
bool process_cut_short(const struct process *process);
/* The scope that it was in at the end, or zero. */
lt_ref process_last_scope(const struct process *process);
