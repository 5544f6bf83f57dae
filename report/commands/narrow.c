#include "commands/narrow.h"

#include "base/text.h"
#include "model/finding.h"

/* A whole name matches even if it has a pattern's special characters. */
static bool selects(const char *pattern, const char *name)
{
    return name == pattern || pattern_matches(pattern, name);
}

static bool is_selected(const struct list *patterns, const char *name)
{
    FOR_EACH(const char *, pattern, *patterns)
        if (selects(pattern, name))
            return true;
    return !patterns->count;
}

static bool selects_any(const char *pattern, const struct list *tests)
{
    FOR_EACH(const struct test *, test, *tests)
        if (selects(pattern, test->name))
            return true;
    return false;
}

static void narrow_kinds(struct result *result, const char *list, struct lt_kind_set *kinds)
{
    uint64_t recorded = 0;

    lt_kinds_parse(kinds, list ? list : "*");
    for (size_t i = 0; i < COUNT(kinds->bits); i++)
        recorded |= kinds->bits[i] & result->kinds.bits[i];
    if (list && result->processes && !recorded)
        remark_add(&result->unjudged, format("no kind in '%s' was recorded", list),
                   "Record the run again without leaving it out by --kinds or LEAKTRAIL_KINDS.");
}

/* After a crash or a hang, the absence of other findings says nothing. */
static bool stays(const struct finding *finding, const struct list *patterns, const struct lt_kind_set *kinds)
{
    return (finding->fails && (problem_is(finding->problem, IS_FATAL))) ||
           (is_selected(patterns, finding->test) && lt_kind_in(kinds, finding->kind));
}

static const char *describe(const struct narrowing *narrowing)
{
    struct list parts = {0};

    if (narrowing->patterns.count)
        list_add(&parts, format("tests matching '%s'", text_join(&narrowing->patterns, "' or '")));
    if (narrowing->kinds)
        list_add(&parts, format("kinds %s", narrowing->kinds));
    return intern(text_join(&parts, " and "));
}

static bool leaves_all(const char *list, const struct result *result)
{
    struct lt_kind_set kinds;
    uint64_t left_out = 0;

    lt_kinds_parse(&kinds, list);
    for (size_t i = 0; i < COUNT(kinds.bits); i++)
        left_out |= result->kinds.bits[i] & ~kinds.bits[i];
    return !left_out;
}

struct result result_narrow(const struct result *whole, const struct narrowing *narrowing)
{
    const struct list *patterns = &narrowing->patterns;
    struct result part = *whole;
    struct map with_findings = {0};
    struct lt_kind_set kinds;

    if (!patterns->count &&
        (!narrowing->kinds || (narrowing->kinds_are_default && leaves_all(narrowing->kinds, whole))))
        return part;
    struct list findings = findings_copy(&whole->findings);
    part.unjudged = list_copy(&whole->unjudged);
    part.findings = part.tests = (struct list){0};
    narrow_kinds(&part, narrowing->kinds, &kinds);
    FOR_EACH(const char *, pattern, *patterns)
        if (whole->processes && !selects_any(pattern, &whole->tests))
            remark_add(
                &part.unjudged, format("no test matches '%s'", pattern),
                "Give --test a part of a test's name. `--format json` lists the names under \"tests\".");
    FOR_EACH(struct finding *, finding, findings) {
        if (!stays(finding, patterns, &kinds))
            continue;
        while (finding->under && !stays(finding->under, patterns, &kinds))
            finding->under = finding->under->under;
        list_add(&part.findings, finding);
        MAP_ADD(&with_findings, finding->test);
    }
    FOR_EACH(const struct test *, test, whole->tests)
        if (is_selected(patterns, test->name) || MAP_GET(&with_findings, test->name))
            list_add(&part.tests, test);
    if (!lt_kind_in(&kinds, LT_HEAP))
        part.unfreed = (struct list){0};
    part.narrowed = describe(narrowing);
    return part;
}
