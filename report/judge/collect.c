#include "judge/collect.h"

#include "base/text.h"
#include "judge/ranks.h"
#include "judge/site.h"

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

/* The next of the project's frames, or NULL. */
static const struct frame *next_line(const struct list *stack, size_t *at, bool with_python)
{
    while (*at < stack->count) {
        const struct frame *frame = stack->items[(*at)++];

        if (frame->origin == PROJECT && (with_python || !frame->python))
            return frame;
    }
    return NULL;
}

static bool same_lines(const struct list *a, const struct list *b)
{
    bool with_python = has_python_frames(a) && has_python_frames(b);
    const struct frame *x, *y;
    size_t i = 0, j = 0;

    while ((x = next_line(a, &i, with_python)) && (y = next_line(b, &j, with_python)))
        if (x->file != y->file || x->line != y->line)
            return false;
    return true;
}

/* A site has no line numbers, so a finding that has grown must show each line that it covers. */
static void add_other_line(struct finding *finding, const struct list *stack)
{
    const char *role = intern("also acquired");
    const struct list *first = finding->stack;
    const struct related *related;

    /* Of a site's heap blocks, only the large ones can show the Python line. */
    if (finding->problem == LEAK && has_python_frames(stack) && !has_python_frames(first)) {
        finding->stack = stack;
        stack = first;
    }
    if (finding->related.count >= MAX_RELATED || finding->problem == CRASH || finding->problem == HANG ||
        same_lines(finding->stack, stack))
        return;
    FOR_EACH(related, finding->related)
        if (related->role == role && same_lines(related->stack, stack))
            return;
    add_related(finding, role, finding->test, stack);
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
    add_other_line(finding, seen->stack);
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
