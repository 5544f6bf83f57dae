#include "judge/narrow.h"

#include "base/text.h"

/* A whole name matches even if it has a pattern's special characters. */
static bool selects(const char *pattern, const char *name)
{
    return name == pattern || matches_pattern(pattern, name);
}

static bool is_selected(const struct list *patterns, const char *name)
{
    const char *pattern;

    FOR_EACH(pattern, *patterns)
        if (selects(pattern, name))
            return true;
    return !patterns->count;
}

static void check_pattern(struct result *result, const char *pattern)
{
    const struct test *test;

    FOR_EACH(test, result->tests)
        if (selects(pattern, test->name))
            return;
    add_remark(&result->obstacles, format("no test matches '%s'", pattern),
               "Give --test a part of a test's name. `--format json` lists the names under \"tests\".");
}

static void narrow_kinds(struct result *result, const char *list, struct lt_kind_set *kinds)
{
    uint64_t recorded = 0;

    lt_kinds_parse(kinds, list ? list : "*");
    for (size_t i = 0; i < COUNT(kinds->bits); i++)
        recorded |= kinds->bits[i] & result->kinds.bits[i];
    if (list && result->processes && !recorded)
        add_remark(&result->obstacles, format("no kind in '%s' was recorded", list),
                   "Record the run again without leaving it out by --kinds or LEAKTRAIL_KINDS.");
}

/* After a crash or a hang, the absence of other findings says nothing. */
static bool stays(const struct finding *finding, const struct list *patterns, const struct lt_kind_set *kinds)
{
    return (finding->fails && (finding->problem == CRASH || finding->problem == HANG)) ||
           (is_selected(patterns, finding->test) && lt_kind_in(kinds, kind_named(finding->kind)));
}

static const char *describe(const struct narrowing *narrowing)
{
    struct list parts = {0};

    if (narrowing->patterns.count)
        list_add(&parts, format("tests matching '%s'",
                                join(&narrowing->patterns, narrowing->patterns.count, "' or '")));
    if (narrowing->kinds)
        list_add(&parts, format("kinds %s", narrowing->kinds));
    return intern(join(&parts, parts.count, " and "));
}

void narrow(struct result *result, const struct narrowing *narrowing)
{
    const struct list *patterns = &narrowing->patterns;
    struct list findings = {0}, tests = {0};
    struct map with_findings = {0};
    struct lt_kind_set kinds;
    struct finding *finding;
    const struct test *test;
    const char *pattern;

    if (!patterns->count && !narrowing->kinds)
        return;
    narrow_kinds(result, narrowing->kinds, &kinds);
    if (result->processes)
        FOR_EACH(pattern, *patterns)
            check_pattern(result, pattern);
    FOR_EACH(finding, result->findings) {
        if (!stays(finding, patterns, &kinds))
            continue;
        while (finding->under && !stays(finding->under, patterns, &kinds))
            finding->under = finding->under->under;
        list_add(&findings, finding);
        *map_place(&with_findings, &finding->test, sizeof finding->test) = finding;
    }
    FOR_EACH(test, result->tests)
        if (is_selected(patterns, test->name) || map_get(&with_findings, &test->name, sizeof test->name))
            list_add(&tests, test);
    result->findings = findings;
    result->tests = tests;
    result->narrowed = describe(narrowing);
}
