/* What judging produces and every format renders. Tests' names are interned. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "interpose/format/format.h"

/* These are also the exit statuses of `report` and `diff`. */
enum verdict {
    CLEAN = 0,
    FINDINGS = 1,
    UNJUDGED = 2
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
    uint64_t kept_bytes; /* of its own memory, what was still allocated after the last test */
    uint64_t began;      /* first, in nanoseconds of the wall clock */
};

/* A reason why the run could not be judged, or a limit to its verdict. */
struct remark {
    const char *cause, *remedy;
};

struct hidden {
    const char *rule, *reason; /* the reason may be NULL */
    uint64_t count;
    bool is_built_in;
    bool is_allowance; /* a region in the project's source */
};

struct result {
    struct list findings, tests, hidden;
    struct map tests_by_name;
    /* Heap blocks that were never freed at a site that leaks, but that a stale pointer kept the scan from
     * finding lost. Each is a finding with `live` and no count. */
    struct list unfreed;
    struct list unjudged; /* remarks; any one means that the run could not be judged */
    struct list unwatched, warnings;
    struct list unused; /* remarks on the rules that matched nothing */
    bool lists_unused;
    struct lt_kind_set kinds; /* recorded by some process */
    size_t processes, runs;
    struct list ranks;    /* that were judged, as in a finding */
    bool has_part_of_job; /* what some ranks lack, the others may have */
    bool compared;
    bool was_repeated;      /* some process ran under --repeat */
    bool baseline_has_more; /* than this run put to the test */
    bool tests_run_apart;   /* the tests that did not run have processes of their own */
    const char *narrowed;   /* the tests and kinds that it was cut down to, in words; or NULL */
    bool cut_short;         /* a test process crashed, hung or was killed */
    /* For runs with a failed call: */
    bool was_provoked;
    size_t sites, sites_failed;
    /* For a postmortem: */
    bool has_postmortems;
    struct list postmortems;
    size_t unreadable; /* how many of `unjudged`, from the first, are about the input */
};

void remark_add(struct list *remarks, const char *cause, const char *remedy);
void remark_add_once(struct list *remarks, const char *cause, const char *remedy);

enum verdict verdict_of(const struct result *result);
/* As in JSON. */
const char *verdict_name(enum verdict verdict);

/* The tests and fixtures in the order in which they first began. `result->tests` has them process by process.
 */
struct list tests_as_run(const struct result *result);
