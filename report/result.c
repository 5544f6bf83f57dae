#include "result.h"

#include <stdlib.h>

#include "base/text.h"

const char *const problem_names[PROBLEMS] = {
    [LEAK] = "leak",
    [LATE_RELEASE] = "late-release",
    [OUTLIVED_PARENT] = "outlived-parent",
    [FAILED_RELEASE] = "failed-release",
    [DOUBLE_RELEASE] = "double-release",
    [INVALID_RELEASE] = "invalid-release",
    [CLOSED_UNDER_OWNER] = "closed-under-owner",
    [CRASH] = "crash",
    [HANG] = "hang",
    [RETAINED] = "retained",
    [EXEC_INHERITED] = "exec-inherited",
    [FAILED_ACQUIRE] = "failed-acquire",
    [UNMAPPED_WHILE_REGISTERED] = "unmapped-while-registered",
};

const char *status_name(enum status status)
{
    static const char *const names[] = {NULL, "new", "grown", "known", "moved", "fixed"};

    return names[status];
}

const char *outcome_name(enum lt_outcome outcome)
{
    static const char *const names[LT_OUTCOMES] = {NULL, "passed", "failed", "skipped", "xfailed"};

    return names[outcome];
}

enum problem problem_named(const char *name)
{
    enum problem problem = 0;

    while (problem < PROBLEMS && strcmp(problem_names[problem], name) != 0)
        problem++;
    return problem;
}

enum lt_kind kind_named(const char *name)
{
    enum lt_kind kind = 0;

    while (kind < LT_KIND_COUNT && strcmp(lt_kind_name(kind), name) != 0)
        kind++;
    return kind;
}

const char *kind_names(void)
{
    struct list names = {0};

    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        list_add(&names, lt_kind_name(kind));
    return join(&names, names.count, ", ");
}

const char *family_pattern(enum lt_family family)
{
    static const char *const patterns[LT_FAMILY_COUNT] = {[LT_FAMILY_VERBS] = "ibv_*",
                                                          [LT_FAMILY_UCX] = "ucp_*",
                                                          [LT_FAMILY_RDMACM] = "rdma_*",
                                                          [LT_FAMILY_LIBFABRIC] = "fi*",
                                                          [LT_FAMILY_CUDA] = "cu_*"};

    return patterns[family];
}

int rank_number(const char *rank)
{
    return (int)strtol(rank, NULL, 10);
}

const char *rank_ranges(const struct list *ranks)
{
    struct list parts = {0};

    for (size_t first = 0, last; first < ranks->count; first = last + 1) {
        const char *from = ranks->items[first];

        last = first;
        while (last + 1 < ranks->count &&
               rank_number(ranks->items[last + 1]) == rank_number(ranks->items[last]) + 1)
            last++;
        list_add(&parts, last == first ? from : format("%s-%s", from, (const char *)ranks->items[last]));
    }
    return join(&parts, parts.count, ", ");
}

const char *ranks_text(const struct list *ranks)
{
    return ranks->count ? format("rank%s %s", ranks->count > 1 ? "s" : "", rank_ranges(ranks)) : NULL;
}

void add_remark(struct list *remarks, const char *cause, const char *remedy)
{
    struct remark *remark = NEW(struct remark);

    *remark = (struct remark){intern(cause), intern(remedy)};
    list_add(remarks, remark);
}

void add_remark_once(struct list *remarks, const char *cause, const char *remedy)
{
    const struct remark *remark;

    FOR_EACH(remark, *remarks)
        if (remark->cause == intern(cause))
            return;
    add_remark(remarks, cause, remedy);
}

bool is_under(const struct finding *finding, const struct finding *ancestor)
{
    while (finding && finding != ancestor)
        finding = finding->under;
    return finding != NULL;
}

enum verdict verdict_of(const struct result *result)
{
    const struct finding *finding;

    if (result->obstacles.count)
        return UNJUDGED;
    FOR_EACH(finding, result->findings)
        if (finding->fails)
            return FINDINGS;
    return CLEAN;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = b->fails - a->fails;

    order = order ? order : compare_texts(a->test, b->test);
    order = order ? order : (int)a->problem - (int)b->problem;
    order = order ? order : strcmp(a->kind, b->kind);
    return order ? order : strcmp(a->site->text, b->site->text);
}

void sort_findings(struct result *result)
{
    list_sort(&result->findings, compare_findings);
}

static int by_beginning(const void *left, const void *right)
{
    const struct test *a = left, *b = right;

    return (a->began > b->began) - (a->began < b->began);
}

struct list tests_as_run(const struct result *result)
{
    const struct test *test;
    struct list tests = {0};

    FOR_EACH(test, result->tests)
        list_add(&tests, test);
    list_sort(&tests, by_beginning);
    return tests;
}
