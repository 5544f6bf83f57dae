/* One problem with one kind of resource, in one test and at one site. Its names are interned, so they compare
 * by pointer. */
#pragma once

#include "interpose/format/format.h"
#include "model/excuse.h"
#include "model/frame.h"
#include "model/problem.h"
#include "model/site.h"

/* Against a baseline. */
enum status {
    NOT_COMPARED,
    STATUS_NEW,
    GROWN,
    KNOWN,
    MOVED,
    FIXED,
    STATUSES
};

/* What made a call, where no line of the project's did. */
enum agent {
    CODE,
    COLLECTOR, /* Python dropped an object that nothing referred to any more */
    SHUTDOWN,
};

/* Another moment in a finding's story, such as the release that came late. */
struct related {
    const char *role, *test;
    const char *call;          /* the hooked function, or NULL */
    const char *kind, *detail; /* if it is another resource */
    const struct list *stack;
    enum agent agent;
    bool names_agent;   /* the role ends in "by", for the test or the call to follow */
    bool is_other_line; /* the same site acquired here too */
};

/* An acquiring call at one site, which `leaktrail provoke` fails. Its texts are interned. */
struct provocation {
    uint64_t key;
    const char *site; /* as --fail-at takes it */
    const char *call, *error, *test;
    const struct list *stack;
};

struct finding {
    enum problem problem;
    enum lt_kind kind;
    const char *test, *detail;
    const struct site *site;
    const struct list *stack;        /* of frames */
    const struct list *whole_stack;  /* with its outer frames; it becomes `stack` once the rules have run */
    const struct list *native_stack; /* a small heap block's, with the interpreter's frames; or NULL */
    lt_ref
        wrong_call; /* the stack of the release that is at fault, if one is; in the dump that it came from */
    const struct list *held_by; /* the steps from a root to it, of which there may be none; NULL if unknown */
    const char *type;           /* of a Python object; it ends the site */
    size_t rounds;              /* for growth: how many counted */
    struct list related;
    struct list clauses;         /* the parts of a detail that is too long for one line */
    struct list others;          /* the details of further resources in it, up to a limit */
    struct list owners;          /* the kinds of its parents, outermost first */
    const struct finding *under; /* the finding about the nearest of those that has one */
    struct list ranks;           /* the MPI ranks that have it, as in ranks.h */
    uint64_t per_rank;           /* the highest count on any one of them */
    size_t job_size;             /* how many ranks ran its test, in the run that gave the count */
    struct list blockers;        /* the stacks of the children that blocked its release */
    uint64_t count, bytes;
    const struct site *native; /* for large heap blocks with Python frames: the site of small ones */
    uint64_t live;  /* for lost heap blocks: how many from that place and test were not freed, at any size */
    bool is_memory; /* heap blocks or private anonymous mappings, which the scan judges */
    bool is_reachable; /* a descriptor or a mapping that some variable still has */
    bool fails;
    bool shown;        /* by the test runner, as its test's failure */
    bool always_shown; /* even if it is only a note */
    enum excuse excuse;
    bool is_recent;     /* the leaktrail that wrote baselines of version 1 could not find it */
    bool is_excused;    /* it would fail without that */
    const char *inside; /* the soname of the library that acquired it for itself, or NULL */
    const char
        *handed_by; /* or that of the dependency that acquired it, and may have given it to the project */
    const char *program;
    int pid;
    enum lt_outcome outcome;
    size_t runs, test_runs; /* it was seen in so many of so many runs of its test */
    enum status status;
    uint64_t accepted; /* by the baseline */
    const char *moved_from;
    const struct provocation *provoked; /* the first failed call that led to it, or NULL */
    size_t provoking_sites;             /* how many did */
};

const char *status_name(enum status status);
/* Whether the baseline answers for it: known, moved or fixed. */
bool status_is_accepted(enum status status);
const char *outcome_name(enum lt_outcome outcome);
/* Returns LT_KIND_COUNT for an unknown name. */
enum lt_kind kind_named(const char *name);
const char *kind_names(void);

/* The stack that its site and its excuses come from. */
const struct list *finding_judged_stack(const struct finding *finding);
/* Whether it passes, and not because of a baseline. */
bool finding_is_note(const struct finding *finding);
/* Whether it is `ancestor`, or lies under that in an ownership tree. */
bool finding_is_under(const struct finding *finding, const struct finding *ancestor);
/* Makes it the finding's detail, or one of its `others`. */
void finding_add_detail(struct finding *finding, const char *detail);
struct related *finding_add_related(struct finding *finding, const char *role, const char *test,
                                    const struct list *stack);
/* Copies for a later stage to change. They form the same ownership trees among themselves. */
struct list findings_copy(const struct list *findings);
/* Those that fail first, then by test, problem, kind and site. */
void findings_sort(struct list *findings);
