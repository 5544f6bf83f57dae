#include "model/cause.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "model/ranks.h"

/* What lies beyond the runner, such as `python -m`, is the same for every test. */
const struct frame *stack_own_frame(const struct list *stack)
{
    const struct frame *dependency = NULL;
    bool beyond_runner = false;

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->origin == PROJECT)
            return frame;
        beyond_runner |= frame->origin == RUNNER;
        if (frame->origin == DEPENDENCY && !dependency && !beyond_runner)
            dependency = frame;
    }
    return dependency;
}

const char *frame_place(const struct frame *frame)
{
    if (frame->file && frame->line && !frame->has_late_lines)
        return format("%s:%u", frame->file, frame->line);
    return format("%s+0x%" PRIx64, frame->module ? path_base(frame->module) : "", frame->offset);
}

const char *finding_cause(const struct finding *finding)
{
    const struct frame *frame = stack_own_frame(finding->stack);

    return frame ? intern(frame_place(frame)) : finding->site->text;
}

static unsigned tier_of(const struct finding *finding)
{
    if (!finding->fails)
        return finding_is_note(finding) && !finding->always_shown ? 0 : 1;
    return 2 + problem_is(finding->problem, IS_URGENT) + problem_is(finding->problem, IS_FATAL);
}

/* One descriptor is scarcer than many heap blocks. */
static int worse_amount(const struct finding *a, const struct finding *b)
{
    int order = a->is_memory - b->is_memory;

    return order ? order : a->is_memory ? COMPARE(b->bytes, a->bytes) : COMPARE(b->count, a->count);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = COMPARE(tier_of(&b->sum), tier_of(&a->sum));

    return order ? order : COMPARE(b->tests.count, a->tests.count);
}

static const struct finding *worst_of(const struct cause *cause)
{
    return &((const struct group *)cause->groups.items[0])->sum;
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    int order = COMPARE(tier_of(worst_of(b)), tier_of(worst_of(a)));

    order = order ? order : COMPARE(b->tests.count, a->tests.count);
    return order ? order : worse_amount(worst_of(a), worst_of(b));
}

static void add_test(struct map *seen, struct list *tests, const char *test)
{
    const void *const key[] = {tests, test};

    if (MAP_ADD(seen, key))
        list_add(tests, test);
}

static void add_amounts(struct finding *sum, const struct finding *finding)
{
    sum->count += finding->count;
    sum->bytes += finding->bytes;
    sum->accepted += finding->accepted;
    FOR_EACH(const void *, rank, finding->ranks)
        ranks_add(&sum->ranks, AS_NUMBER(rank));
    if (sum->outcome != finding->outcome)
        sum->outcome = LT_OUTCOME_UNKNOWN;
    if (sum->runs != finding->runs || sum->test_runs != finding->test_runs)
        sum->runs = sum->test_runs = 0;
}

/* Among causes that are equally urgent, those of one test follow its worst. */
static struct list gathered_by_test(const struct list *causes)
{
    struct list runs = {0}, gathered = {0};
    struct map by_test = {0};

    FOR_EACH(const struct cause *, cause, *causes) {
        const uintptr_t key[] = {tier_of(worst_of(cause)), (uintptr_t)cause->tests.items[0],
                                 cause->tests.count > 1 ? (uintptr_t)cause : 0};
        struct list *run = MAP_OBJECT(&by_test, key, struct list);

        if (!run->count)
            list_add(&runs, run);
        list_add(run, cause);
    }
    FOR_EACH(const struct list *, run, runs)
        list_add_all(&gathered, run);
    return gathered;
}

struct list causes_of(const struct list *findings)
{
    struct map by_place = {0}, by_key = {0}, seen = {0};
    struct list causes = {0};

    FOR_EACH(const struct finding *, finding, *findings) {
        /* A limit is its test's own, and a fixed finding has no line. */
        bool stands_alone = finding->problem == OVER_LIMIT || finding->problem == NOT_REPEATABLE ||
                            finding->status == FIXED || finding->status == MOVED;
        const uintptr_t place[] = {stands_alone ? (uintptr_t)finding : (uintptr_t)finding_cause(finding),
                                   finding->fails};
        struct cause *cause = MAP_OBJECT(&by_place, place, struct cause);
        const uintptr_t key[] = {(uintptr_t)cause,
                                 finding->problem,
                                 finding->kind,
                                 finding->status,
                                 finding->excuse,
                                 (uintptr_t)finding->type,
                                 problem_is(finding->problem, IS_FATAL) ? (uintptr_t)finding->detail : 0};
        struct group *group = MAP_OBJECT(&by_key, key, struct group);

        if (!cause->groups.count)
            list_add(&causes, cause);
        if (group->findings.count) {
            add_amounts(&group->sum, finding);
        } else {
            *group = (struct group){*finding, .cause = cause};
            group->sum.ranks = list_copy(&finding->ranks);
            list_add(&cause->groups, group);
        }
        list_add(&group->findings, finding);
        add_test(&seen, &group->tests, finding->test);
        add_test(&seen, &cause->tests, finding->test);
    }
    FOR_EACH(struct cause *, cause, causes)
        list_sort(&cause->groups, compare_groups);
    list_sort(&causes, compare_causes);
    return gathered_by_test(&causes);
}

struct list groups_of(const struct list *findings)
{
    struct list causes = causes_of(findings), groups = {0};

    FOR_EACH(const struct cause *, cause, causes)
        list_add_all(&groups, &cause->groups);
    return groups;
}

const struct group *group_of_one(const struct finding *finding)
{
    struct cause *cause = NEW(struct cause);
    struct group *group = COPY((struct group){*finding, .cause = cause});

    list_add(&group->findings, finding);
    list_add(&group->tests, finding->test);
    list_add(&cause->groups, group);
    cause->tests = group->tests;
    return group;
}
