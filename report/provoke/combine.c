#include "provoke/combine.h"

#include <inttypes.h>

#include "account/collect.h"
#include "base/progress.h"
#include "base/text.h"
#include "lineage/trace.h"
#include "provoke/purpose.h"
#include "provoke/sites.h"

enum {
    OTHER_CALLS_SHOWN = 2
};

struct combiner {
    const struct policy *policy;
    struct result *result;
    struct map plain_counts, by_cause; /* by cause_of() */
    struct map failed_keys;
    const struct list *sites; /* of the plain run */
};

/* A run with a failed call. */
struct trial {
    struct list dumps;
    struct lineage lineage;
    const struct process *provoked; /* NULL if it never reached the call */
    const struct provocation *call;
};

bool provoked_is_among(const struct list *dumps)
{
    FOR_EACH(const struct dump *, dump, *dumps)
        if (dump->header->flags & (LT_LISTING_SITES | LT_PROVOKED))
            return true;
    return false;
}

/* The problem, and the project's innermost lines that acquired the resource or crashed. A release that comes
 * late in the whole suite is a leak when its test runs alone. Memory often comes through wrappers, so its
 * callers count too. */
static const char *cause_of(const struct finding *finding)
{
    size_t wanted = problem_is(finding->problem, IS_FATAL) ? 1 : finding->kind == LT_HEAP ? SITE_NAMES : 1;
    struct list parts = {0};

    FOR_EACH(const struct frame *, frame, *finding->stack) {
        if (parts.count == wanted || (parts.count && frame->origin == RUNNER))
            break;
        if (frame->origin == PROJECT)
            list_add(&parts, format("%s:%u:%" PRIx64, frame->file ? frame->file : "", frame->line,
                                    frame->line ? 0 : frame->offset));
    }
    return intern(format("%d %d %s", problem_is(finding->problem, IS_HELD) ? LEAK : finding->problem,
                         finding->kind, parts.count ? text_join(&parts, " ") : finding->site->text));
}

static uint64_t *count_at(struct map *counts, const struct finding *finding)
{
    const char *cause = cause_of(finding);

    return MAP_OBJECT(counts, cause, uint64_t);
}

static bool matters(const struct finding *finding)
{
    return finding->fails || finding->excuse == EXCUSE_CHILD_CRASH;
}

/* A process that calls exec keeps its pid. */
static const struct process *process_of(const struct trial *trial, const struct finding *finding)
{
    FOR_EACH(const struct process *, process, trial->lineage.processes)
        if (process->dump->header->pid == finding->pid &&
            text_compare(process->program, finding->program) == 0)
            return process;
    return trial->provoked;
}

static void relate_call(struct finding *finding, const char *words, const struct provocation *call,
                        bool is_first)
{
    struct list others = finding->related;

    finding->related = is_first ? (struct list){0} : list_copy(&others);
    finding_add_related(finding, format("%s %s failed with %s", words, call->call, call->error),
                        finding->test, call->stack);
    if (is_first)
        list_add_all(&finding->related, &others);
}

static struct finding *add_finding(struct combiner *combiner, const struct trial *trial,
                                   const struct finding *seen)
{
    const struct process *process = process_of(trial, seen);
    enum excuse excuse = purpose_excuse(seen, process, trial->provoked, trial->call);
    bool fails =
        policy_fails(combiner->policy, seen->problem, excuse) && (seen->fails || process == trial->provoked);
    const uintptr_t key[] = {(uintptr_t)cause_of(seen), fails};
    struct finding *finding = MAP_OBJECT(&combiner->by_cause, key, struct finding);

    if (!finding->site) {
        *finding = *seen;
        finding->under = NULL;
        finding->fails = fails;
        finding->excuse = excuse || fails ? excuse : seen->excuse;
        finding->is_excused = !fails;
        finding->always_shown = false;
        finding->provoked = trial->call;
        relate_call(finding, "after", trial->call, true);
        list_add(&combiner->result->findings, finding);
    } else if (finding->provoking_sites <= OTHER_CALLS_SHOWN &&
               finding->provoked->call != trial->call->call) {
        relate_call(finding, "also after", trial->call, false);
    }
    return finding;
}

/* The finding that the call would have given. */
static struct finding acquired_by(const struct provocation *call, const struct finding *like)
{
    return (struct finding){LEAK, like->kind, .site = like->site, .stack = call->stack};
}

/* How many the plain run has left in its place. A fallback, such as pipe() after pipe2(), is a line that the
 * plain run never reached, and stands in for the failed call. */
static uint64_t plain_count(struct combiner *combiner, const struct trial *trial, struct map *counts,
                            const struct finding *seen)
{
    struct finding failed = acquired_by(trial->call, seen);
    uint64_t own = *count_at(&combiner->plain_counts, seen),
             before = *count_at(&combiner->plain_counts, &failed), now = *count_at(counts, &failed);

    if (own || before <= now || !problem_is(seen->problem, IS_HELD))
        return own;
    FOR_EACH(const struct provocation *, site, *combiner->sites) {
        struct finding reached = acquired_by(site, seen);

        if (cause_of(&reached) == cause_of(seen))
            return 0;
    }
    return before - now;
}

/* Its peers then wait for it, and their hangs have the same cause. */
static bool has_hung_itself(const struct trial *trial, const struct result *judged)
{
    FOR_EACH(const struct finding *, seen, judged->findings)
        if (seen->problem == HANG && seen->fails && process_of(trial, seen) == trial->provoked)
            return true;
    return false;
}

static void add_findings(struct combiner *combiner, const struct trial *trial, const struct result *judged)
{
    struct map counts = {0}, added = {0}, counted = {0};

    FOR_EACH(const struct finding *, seen, judged->findings)
        *count_at(&counts, seen) += matters(seen) ? seen->count : 0;
    FOR_EACH(const struct finding *, seen, judged->findings) {
        if (!matters(seen) || *count_at(&counts, seen) <= plain_count(combiner, trial, &counts, seen))
            continue;
        if (seen->problem == HANG && process_of(trial, seen) != trial->provoked &&
            has_hung_itself(trial, judged))
            continue;
        struct finding *finding = add_finding(combiner, trial, seen);
        *MAP_PLACE(&added, seen) = finding;
        finding->provoking_sites += MAP_ADD(&counted, finding);
    }
    /* Ownership trees hold among the findings of one run. */
    FOR_EACH(const struct finding *, seen, judged->findings) {
        struct finding *finding = MAP_GET(&added, seen),
                       *above = seen->under ? MAP_GET(&added, seen->under) : NULL;

        if (finding && above && finding->provoked == trial->call && above->provoked == trial->call &&
            !finding_is_under(above, finding))
            finding->under = above;
    }
}

static bool was_ended_on_purpose(const struct trial *trial)
{
    FOR_EACH(const struct process *, process, trial->lineage.processes)
        if (process->dump->header->trouble)
            return false;
    return process_ended_on_purpose(trial->provoked);
}

static void find_failed_call(struct trial *trial, struct list *warnings)
{
    trial->lineage = lineage_trace(&trial->dumps, false, NEW(struct result));
    FOR_EACH(const struct process *, process, trial->lineage.processes) {
        FOR_EACH(const struct lt_site_record *, record, process->dump->records[LT_SITE]) {
            trial->provoked = process;
            trial->call = site_describe(process, record, warnings);
        }
    }
}

static void add_trial(struct combiner *combiner, const struct trial *trial, judge_function *judge_run,
                      bool is_alone)
{
    struct result *result = combiner->result, judged = {0};

    judge_run(&trial->dumps, combiner->policy, &judged);
    if (is_alone) {
        struct result earlier = *result;

        *result = judged;
        result->findings = earlier.findings;
        result->unjudged = earlier.unjudged;
    }
    result->sites_failed += MAP_ADD(&combiner->failed_keys, trial->call->key);
    add_findings(combiner, trial, &judged);
    FOR_EACH(const struct remark *, remark, judged.unjudged)
        if (!was_ended_on_purpose(trial))
            remark_add(&result->unjudged, format("with --fail-at %s, %s", trial->call->site, remark->cause),
                       remark->remedy);
}

/* Sorts the dumps into the plain ones and trials, in the order in which those began. */
static struct list split(const struct list *dumps, struct list *plain)
{
    struct list trials = {0}, sorted = dumps_by_start(dumps);
    struct map by_run = {0};

    FOR_EACH(const struct dump *, dump, sorted)
        if (dump->header->flags & LT_PROVOKED && !MAP_GET(&by_run, dump->header->run))
            list_add(&trials, MAP_OBJECT(&by_run, dump->header->run, struct trial));
    FOR_EACH(const struct dump *, dump, sorted) {
        struct trial *trial = MAP_GET(&by_run, dump->header->run);

        list_add(trial ? &trial->dumps : plain, dump);
    }
    return trials;
}

static void judge_plain(struct combiner *combiner, const struct list *dumps, judge_function *judge_run)
{
    struct result *result = combiner->result;

    judge_run(dumps, combiner->policy, result);
    if (result->cut_short)
        remark_add(&result->unjudged, "the command crashed or hung although no call was failed",
                   "Mend that first; `leaktrail run` shows it.");
    FOR_EACH(struct finding *, finding, result->findings) {
        *count_at(&combiner->plain_counts, finding) +=
            finding->problem == RETAINED && !finding->fails && !lt_kind_is_lasting(finding->kind)
                ? 0
                : finding->count;
        if (finding->fails) {
            finding->fails = false;
            finding->excuse = EXCUSE_PLAIN_RUN;
            finding->is_excused = finding->always_shown = true;
        }
    }
    result->unfreed = (struct list){0};
}

static struct map site_order;

/* Runs go side by side, and which of them names a finding must not depend on that. */
static uint64_t order_of(const void *item)
{
    const struct trial *trial = item;

    return trial->call ? (uintptr_t)MAP_GET(&site_order, trial->call->key) : 0;
}

void provoked_combine(const struct list *dumps, const struct policy *policy, judge_function *judge_run,
                      struct result *result)
{
    struct list plain = {0}, trials = split(dumps, &plain), sites = sites_list(&plain, &result->warnings);
    struct combiner combiner = {.policy = policy, .result = result, .sites = &sites};

    if (plain.count)
        judge_plain(&combiner, &plain, judge_run);
    FOR_EACH(const struct provocation *, site, sites)
        *MAP_PLACE(&site_order, site->key) = AS_ITEM(site_at + 1);
    FOR_EACH(struct trial *, trial, trials)
        find_failed_call(trial, &result->warnings);
    list_sort_by(&trials, order_of);
    FOR_EACH(const struct trial *, trial, trials) {
        progress_show("judging sites", trial_at, trials.count);
        if (trial->call)
            add_trial(&combiner, trial, judge_run, !result->processes);
    }
    progress_clear();
    result->was_provoked = true;
    result->sites = MAX(sites.count, result->sites_failed);
    FOR_EACH(const struct provocation *, site, sites)
        if (!MAP_GET(&combiner.failed_keys, site->key) && !result->unjudged.count)
            remark_add(&result->warnings,
                       format("the site %s could not be failed: no further run reached it", site->site),
                       "Its call may depend on timing, or on what an earlier run has left behind.");
    if (!result->sites_failed && !result->unjudged.count)
        remark_add(&result->unjudged,
                   result->sites ? "no site could be failed"
                   : plain.count ? "the project's code acquired nothing of the chosen kinds"
                                 : "the run did not reach the site of --fail-at",
                   plain.count
                       ? "Check --kinds, and name an installed library with --project."
                       : "A site holds for one build and one command. Run `leaktrail provoke` again.");
    findings_sort(&result->findings);
}
