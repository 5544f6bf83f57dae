/* What judging produces and every format renders. Names in it are interned, so they compare by pointer. */
#pragma once

#include "base/memory.h"
#include "interpose/format/format.h"

enum verdict {
    CLEAN,
    FINDINGS,
    UNJUDGED
};

enum problem {
    LEAK,
    LATE_RELEASE,
    OUTLIVED_PARENT,
    FAILED_RELEASE,
    DOUBLE_RELEASE,
    INVALID_RELEASE,
    CLOSED_UNDER_OWNER,
    CRASH,
    HANG,
    /* From here on they are notes by default. */
    RETAINED,
    EXEC_INHERITED,
    FAILED_ACQUIRE,
    UNMAPPED_WHILE_REGISTERED,
    PROBLEMS
};

enum status {
    NOT_COMPARED,
    STATUS_NEW,
    GROWN,
    KNOWN,
    MOVED,
    FIXED
};

/* Whose code a frame is. */
enum origin {
    PROJECT,
    SYSTEM,      /* an installed library or program, or Python's standard library */
    RUNTIME,     /* the C and C++ runtimes, their headers included */
    INTERPRETER, /* Python's own native code */
    RUNNER,      /* the test framework */
};

struct frame {
    const char *function, *file, *module; /* each may be NULL */
    const char *name;                     /* qualified, without parameters or clone suffixes; or NULL */
    const char *exported;                 /* the dynamic symbol that the address lies in, or NULL */
    uint64_t offset;                      /* in the module */
    unsigned line;
    enum origin origin;
    bool python;
    bool after_gap; /* tail calls may have removed frames between the one before and this */
};

enum {
    SITE_NAMES = 8
};

struct site {
    struct list names; /* innermost first */
    size_t acquirer;   /* how many of them it takes to reach the project's code */
    const char *text;
    bool loose; /* tail calls may have removed names */
};

struct related {
    const char *role, *test;
    const char *call;          /* the hooked function, or NULL */
    const char *kind, *detail; /* if it is another resource */
    const struct list *stack;
};

struct finding {
    enum problem problem;
    const char *kind, *test, *detail;
    const struct site *site;
    const struct list *stack; /* of frames */
    struct list related;
    struct list others;          /* the details of further resources in it, up to a limit */
    struct list owners;          /* the kinds of its parents, outermost first */
    const struct finding *under; /* the finding about the nearest of those that has one */
    struct list ranks;           /* the MPI ranks that have it, as text, in numerical order */
    uint64_t per_rank;           /* the highest count on any one of them */
    size_t job_size;             /* how many ranks ran its test, in the run that gave the count */
    struct list blockers;        /* the stacks of the children that blocked its release */
    uint64_t count, bytes;
    const struct site *native; /* for large heap blocks with Python frames: the site of small ones */
    uint64_t live; /* for lost heap blocks: how many from that place and test were not freed, at any size */
    bool fails;
    bool shown;         /* by the test runner, as its test's failure */
    bool always_shown;  /* even if it is only a note */
    const char *excuse; /* why a problem that usually fails is only a note here */
    const char *program;
    int pid;
    enum lt_outcome outcome;
    size_t runs, test_runs; /* it was seen in so many of so many runs of its test */
    enum status status;
    uint64_t accepted; /* by the baseline */
    const char *moved_from;
};

struct test {
    const char *name; /* NULL for what is outside every named test */
    bool is_fixture;
    bool only_skipped;
    enum lt_outcome outcome;
    size_t runs;
    uint64_t acquired[LT_KIND_COUNT];
    struct lt_usage usage; /* at its end; zero if unknown */
    /* What its process held at its end, whichever test acquired it; the highest, over processes and runs. A
     * ledger forgets what was released in time, so these are the handles that outlived their scope or were
     * never released, and the heap blocks from scopes so far that were never freed, reachable or not. */
    uint64_t live[LT_KIND_COUNT];
    uint64_t live_bytes; /* of those heap blocks */
    uint64_t began;      /* first, in nanoseconds of the wall clock */
};

/* Something that stands in the way of a verdict, or that limits it. */
struct remark {
    const char *cause, *remedy;
};

struct hidden {
    const char *rule, *reason; /* the reason is NULL for the user's own rules */
    uint64_t count;
};

struct result {
    struct list findings, tests, hidden;
    struct list
        concealed; /* leaks that stale pointers seem to have hidden; findings with `live` and no count */
    struct list obstacles; /* remarks; any one means that the run could not be judged */
    struct list unwatched, warnings;
    struct lt_kind_set kinds; /* recorded by some process */
    size_t processes, runs;
    struct list ranks;    /* that were judged, as in a finding */
    bool has_part_of_job; /* what some ranks lack, the others may have */
    bool compared;
    bool baseline_has_more; /* than this run put to the test */
    bool stands_alone;      /* the tests that did not run have processes of their own */
    const char *narrowed;   /* the tests and kinds that it was cut down to, in words; or NULL */
    bool cut_short;         /* a test process crashed, hung or was killed */
    /* For a postmortem: */
    bool has_autopsies;
    struct list autopsies;
    size_t unreadable; /* how many of the obstacles, from the first, are about the input */
};

extern const char *const problem_names[PROBLEMS];
const char *status_name(enum status status);
const char *outcome_name(enum lt_outcome outcome);
/* Returns PROBLEMS, or LT_KIND_COUNT, for an unknown name. */
enum problem problem_named(const char *name);
enum lt_kind kind_named(const char *name);
const char *kind_names(void);
/* What selects a fabric family in a list of kinds. */
const char *family_pattern(enum lt_family family);

int rank_number(const char *rank);
/* "0-3, 7" */
const char *rank_ranges(const struct list *ranks);
/* "rank 2" or "ranks 0-3, 7"; NULL if there are none. */
const char *ranks_text(const struct list *ranks);

void add_remark(struct list *remarks, const char *cause, const char *remedy);
void add_remark_once(struct list *remarks, const char *cause, const char *remedy);
/* Whether it is `ancestor`, or lies under that in an ownership tree. */
bool is_under(const struct finding *finding, const struct finding *ancestor);
enum verdict verdict_of(const struct result *result);
/* Those that fail first, then by test, problem, kind and site. */
void sort_findings(struct result *result);
/* The tests and fixtures in the order in which they first began. `result->tests` has them process by process.
 */
struct list tests_as_run(const struct result *result);
