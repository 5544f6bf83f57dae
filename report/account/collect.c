#include "account/collect.h"

#include "model/frame.h"
#include "model/ranks.h"

enum {
    MAX_RELATED = 6,
};

struct sum {
    uint64_t count, bytes;
};

static size_t next_own(const struct list *stack, size_t at)
{
    while (at < stack->count && ((const struct frame *)stack->items[at])->origin != PROJECT)
        at++;
    return at;
}

static bool same_lines(const struct list *a, const struct list *b)
{
    for (size_t i = 0, j = 0; (i = next_own(a, i)) < a->count && (j = next_own(b, j)) < b->count; i++, j++) {
        const struct frame *x = a->items[i], *y = b->items[j];

        if (x->file != y->file || x->line != y->line)
            return false;
    }
    return true;
}

/* A site has no line numbers, so a finding that has grown must show each line that it covers. */
static void add_other_line(struct finding *finding, const struct finding *seen)
{

    if (finding->related.count >= MAX_RELATED || problem_is(finding->problem, IS_FATAL) ||
        same_lines(finding->stack, seen->stack))
        return;
    FOR_EACH(const struct related *, related, finding->related)
        if (related->is_other_line && same_lines(related->stack, seen->stack))
            return;
    finding_add_related(finding, "also acquired", finding->test, seen->stack)->is_other_line = true;
}

static void count_on_rank(struct collector *collector, struct finding *finding, const struct attempt *attempt,
                          int32_t rank, uint64_t count)
{
    const uintptr_t key[] = {(uintptr_t)finding, (uintptr_t)attempt, (uintptr_t)rank};
    uint64_t *sum = MAP_OBJECT(&collector->sums, key, uint64_t);

    ranks_add(&finding->ranks, rank);
    *sum += count;
    finding->per_rank = MAX(finding->per_rank, *sum);
}

void collector_hide(struct collector *collector, const void *key, struct hidden more)
{
    struct hidden *hidden = MAP_OBJECT(&collector->hidden, key, struct hidden);

    if (!hidden->rule)
        list_add(&collector->result->hidden, hidden);
    more.count += hidden->count;
    *hidden = more;
}

bool policy_fails(const struct policy *policy, enum problem problem, enum excuse excuse)
{
    enum excuse_effect effect = excuses[excuse].effect;

    return effect != ALWAYS_PASSES &&
           (policy->strict || (policy->failing & 1U << problem && effect != PASSES));
}

static bool is_out_of_sight(const struct sight *sight, const struct finding *finding)
{
    return sight->is_limited &&
           (!lt_kind_in(&sight->kinds, finding->kind) || !(sight->problems & 1U << finding->problem) ||
            ((finding->inside || finding->is_recent) && !sight->inside));
}

struct finding *collector_add(struct collector *collector, const struct finding *seen,
                              const struct attempt *attempt, int32_t rank)
{
    const struct policy *policy = collector->policy;
    enum excuse excuse =
        policy_fails(policy, seen->problem, seen->excuse) && is_out_of_sight(&policy->sight, seen)
            ? EXCUSE_NEW_TO_BASELINE
            : seen->excuse;
    bool fails = policy_fails(policy, seen->problem, excuse);
    const uintptr_t key[] = {seen->problem,
                             seen->kind,
                             (uintptr_t)attempt->test,
                             (uintptr_t)seen->site->text,
                             fails,
                             excuses[excuse].effect == ALWAYS_PASSES};
    struct finding *finding = MAP_OBJECT(&collector->groups, key, struct finding);
    const void *const pair[] = {finding, attempt};
    struct sum *sum = MAP_OBJECT(&collector->sums, pair, struct sum);

    if (!finding->site) {
        *finding = *seen;
        finding->test = attempt->test->name;
        finding->test_runs = seen->rounds ? 1 : attempt->test->runs;
        finding->fails = fails;
        finding->excuse = excuse;
        finding->is_excused =
            !fails && excuse &&
            (policy_fails(policy, seen->problem, NO_EXCUSE) || excuses[excuse].effect == RETAINS);
        list_add(&collector->result->findings, finding);
    }
    add_other_line(finding, seen);
    /* Counts add up within one run of a test. Over repeated runs the highest stands. */
    finding->runs += !sum->count && !sum->bytes && !(attempt->is_added && finding->runs);
    /* Only from one run of the test: addresses and ports differ between runs. */
    void **first = MAP_PLACE(&collector->sums, finding);
    if (!*first || *first == attempt)
        finding_add_detail(finding, seen->detail);
    *first = *first ? *first : (void *)attempt;
    finding->held_by = finding->held_by ? finding->held_by : seen->held_by;
    if (policy->postmortems)
        list_add(&collector->latest, finding);
    sum->count += seen->count;
    sum->bytes += seen->bytes;
    if (sum->count >= finding->count) {
        finding->count = sum->count;
        finding->job_size = attempt->ranks.count;
    }
    if (rank != LT_NO_RANK)
        count_on_rank(collector, finding, attempt, rank, seen->count);
    finding->bytes = MAX(finding->bytes, sum->bytes);
    return finding;
}
