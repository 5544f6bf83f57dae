#include "judge/collect.h"

#include "base/text.h"
#include "judge/ranks.h"

enum {
    MAX_RELATED = 6,
    MAX_OTHERS = 31,
};

struct sum {
    uint64_t count, bytes;
};

void add_related(struct finding *finding, const char *role, const char *test, const struct list *stack)
{
    struct related *related = NEW(struct related);

    *related = (struct related){intern(role), test, .stack = stack};
    list_add(&finding->related, related);
}

static bool same_lines(const struct list *a, const struct list *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        const struct frame *x = a->items[i], *y = b->items[i];

        if (x->origin == PROJECT && (x->file != y->file || x->line != y->line))
            return false;
    }
    return true;
}

/* A site has no line numbers, so a finding that has grown must show each line that it covers. */
static void add_other_line(struct finding *finding, const struct finding *seen)
{
    const char *role = intern("also acquired");
    const struct related *related;

    if (finding->related.count >= MAX_RELATED || finding->problem == CRASH || finding->problem == HANG ||
        same_lines(finding->stack, seen->stack))
        return;
    FOR_EACH(related, finding->related)
        if (related->role == role && same_lines(related->stack, seen->stack))
            return;
    add_related(finding, role, finding->test, seen->stack);
}

void add_detail(struct finding *finding, const char *detail)
{
    const char *other;

    if (!finding->detail)
        finding->detail = detail;
    if (finding->others.count == MAX_OTHERS || detail == finding->detail)
        return;
    FOR_EACH(other, finding->others)
        if (other == detail)
            return;
    list_add(&finding->others, detail);
}

static void count_on_rank(struct collector *collector, struct finding *finding, const struct attempt *attempt,
                          int32_t rank, uint64_t count)
{
    const uintptr_t key[] = {(uintptr_t)finding, (uintptr_t)attempt, (uintptr_t)rank};
    uint64_t *sum = map_object(&collector->sums, key, sizeof key, sizeof *sum);

    add_rank(&finding->ranks, rank);
    *sum += count;
    if (*sum > finding->per_rank)
        finding->per_rank = *sum;
}

bool would_fail(const struct policy *policy, enum problem problem, const char *excuse)
{
    return policy->strict || (policy->failing & 1U << problem && !excuse);
}

struct finding *collect(struct collector *collector, const struct finding *seen,
                        const struct attempt *attempt, int32_t rank)
{
    const struct policy *policy = collector->policy;
    bool fails = would_fail(policy, seen->problem, seen->excuse);
    const uintptr_t key[] = {seen->problem, (uintptr_t)seen->kind, (uintptr_t)attempt->test,
                             (uintptr_t)seen->site->text, fails};
    struct finding *finding = map_object(&collector->groups, key, sizeof key, sizeof *finding);
    const void *const pair[] = {finding, attempt};
    struct sum *sum = map_object(&collector->sums, pair, sizeof pair, sizeof *sum);

    if (!finding->site) {
        *finding = *seen;
        finding->test = attempt->test->name;
        finding->test_runs = attempt->test->runs;
        finding->fails = fails;
        list_add(&collector->result->findings, finding);
    }
    add_other_line(finding, seen);
    /* Counts add up within one run of a test. Over repeated runs the highest stands. */
    finding->runs += !sum->count && !sum->bytes;
    /* Only from one run of the test: addresses and ports differ between runs. */
    if (finding->runs <= 1)
        add_detail(finding, seen->detail);
    if (policy->autopsies)
        list_add(&collector->latest, finding);
    sum->count += seen->count;
    sum->bytes += seen->bytes;
    if (sum->count >= finding->count) {
        finding->count = sum->count;
        finding->job_size = attempt->ranks.count;
    }
    if (rank != LT_NO_RANK)
        count_on_rank(collector, finding, attempt, rank, seen->count);
    if (sum->bytes > finding->bytes)
        finding->bytes = sum->bytes;
    return finding;
}
