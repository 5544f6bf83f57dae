#include "model/finding.h"

#include "base/map.h"
#include "base/text.h"

enum {
    MAX_OTHERS = 31
};

static const struct {
    const char *name;
    bool is_accepted;
} statuses[STATUSES] = {[STATUS_NEW] = {"new", false},
                        [GROWN] = {"grown", false},
                        [KNOWN] = {"known", true},
                        [MOVED] = {"moved", true},
                        [FIXED] = {"fixed", true}};

const struct excuse_info excuses[EXCUSES] = {
#define EXCUSE(constant, ...) [EXCUSE_##constant] = {__VA_ARGS__},
#include "model/excuses.def"
};

const char *status_name(enum status status)
{
    return statuses[status].name;
}

bool status_is_accepted(enum status status)
{
    return statuses[status].is_accepted;
}

const char *outcome_name(enum lt_outcome outcome)
{
    static const char *const names[LT_OUTCOMES] = {
        [LT_PASSED] = "passed", [LT_FAILED] = "failed", [LT_SKIPPED] = "skipped", [LT_XFAILED] = "xfailed"};

    return names[outcome];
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
    return text_join(&names, ", ");
}

const struct list *finding_judged_stack(const struct finding *finding)
{
    return finding->native_stack ? finding->native_stack : finding->stack;
}

bool finding_is_note(const struct finding *finding)
{
    return !finding->fails && !status_is_accepted(finding->status);
}

bool finding_is_under(const struct finding *finding, const struct finding *ancestor)
{
    while (finding && finding != ancestor)
        finding = finding->under;
    return finding != NULL;
}

void finding_add_detail(struct finding *finding, const char *detail)
{
    if (!finding->detail)
        finding->detail = detail;
    if (finding->others.count < MAX_OTHERS && detail != finding->detail &&
        !list_has(&finding->others, detail))
        list_add(&finding->others, detail);
}

struct related *finding_add_related(struct finding *finding, const char *role, const char *test,
                                    const struct list *stack)
{
    struct related *related = COPY((struct related){intern(role), test, .stack = stack});

    list_add(&finding->related, related);
    return related;
}

struct list findings_copy(const struct list *findings)
{
    struct map by_original = {0};
    struct list copies = {0};

    FOR_EACH(struct finding *, finding, *findings)
        list_add(&copies, *MAP_PLACE(&by_original, finding) = COPY(*finding));
    FOR_EACH(struct finding *, finding, copies)
        finding->under = MAP_GET(&by_original, finding->under);
    return copies;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = b->fails - a->fails;

    order = order ? order : text_compare(a->test, b->test);
    order = order ? order : COMPARE(problems[a->problem].rank, problems[b->problem].rank);
    order = order ? order : strcmp(lt_kind_name(a->kind), lt_kind_name(b->kind));
    return order ? order : strcmp(a->site->text, b->site->text);
}

void findings_sort(struct list *findings)
{
    list_sort(findings, compare_findings);
}
