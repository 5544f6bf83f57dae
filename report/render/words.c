#include "render/words.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/ranks.h"

const char *finding_amount(const struct finding *finding)
{
    if (finding->problem == NOT_REPEATABLE)
        return "1 test";
    if (finding->problem == OVER_LIMIT && finding->bytes)
        return lt_kind_name(finding->kind);
    return finding->kind == LT_HEAP ? text_counted(finding->count, "heap block")
                                    : format("%" PRIu64 " %s", finding->count, lt_kind_name(finding->kind));
}

const char *finding_quantity(const struct finding *finding)
{
    if (finding->status == FIXED)
        return lt_kind_name(finding->kind);
    return finding->bytes ? format("%s, %s", finding_amount(finding), size_text(finding->bytes))
                          : finding_amount(finding);
}

const char *test_text(const char *test)
{
    return test ? test : "(no named test)";
}

const char *tests_text(const struct list *tests)
{
    return tests->count == 1
               ? test_text(tests->items[0])
               : format("%s and %s", test_text(tests->items[0]), text_counted(tests->count - 1, "more test"));
}

struct list finding_qualifiers(const struct finding *finding)
{
    struct list parts = {0};

    if (finding->status == GROWN)
        list_add(&parts, format("grown from %" PRIu64, finding->accepted));
    else if (finding->status == MOVED)
        list_add(&parts, format("moved from %s", test_text(finding->moved_from)));
    else if (finding->status)
        list_add(&parts, status_name(finding->status));
    if (finding->problem == GROWTH && finding->rounds)
        list_add(&parts,
                 finding->rounds == 1 ? "in 1 round" : format("in each of %zu rounds", finding->rounds));
    if (finding->inside)
        list_add(&parts, format("inside %s", finding->inside));
    if (finding->handed_by)
        list_add(&parts, format("%s may have handed it over", finding->handed_by));
    if (finding->ranks.count)
        list_add(&parts, ranks_text(&finding->ranks));
    if (finding->test_runs > 1)
        list_add(&parts, format("%zu of %zu runs", finding->runs, finding->test_runs));
    if (finding->outcome != LT_OUTCOME_UNKNOWN && finding->outcome != LT_PASSED &&
        finding->problem != NOT_REPEATABLE)
        list_add(&parts, format("test %s", outcome_name(finding->outcome)));
    if (finding_is_note(finding))
        list_add(&parts, finding->excuse ? format("a note, %s", excuses[finding->excuse].reason) : "a note");
    return parts;
}

const char *finding_holder(const struct finding *finding)
{
    if (!finding->held_by)
        return NULL;
    if (finding->held_by->count)
        return format("held by %s", text_join(finding->held_by, " → "));
    return finding->kind == LT_HEAP
               ? "nothing points to it"
               : "nothing in Python refers to it: a Py_DECREF is missing, or native code keeps it";
}

static const char *by_whom(const struct finding *finding, const struct related *related)
{
    if (related->agent == COLLECTOR)
        return format("Python's collector, %s%s", related->test ? "in " : "outside any test",
                      related->test ? related->test : "");
    if (related->agent == SHUTDOWN)
        return format("the process's shutdown%s%s", related->call ? ", with " : "",
                      related->call ? related->call : "");
    if (related->test)
        return related->call ? format("%s, with %s", related->test, related->call) : related->test;
    if (finding->problem == LATE_RELEASE)
        return "code outside any test, such as shutdown";
    return format("%s%s", related->call ? related->call : "code",
                  finding->test || !related->call ? " outside any test" : "");
}

const char *finding_repetition(const struct finding *finding, const struct list *command)
{
    struct list words = {0};

    FOR_EACH(const char *, word, *command)
        list_add(&words, text_for_shell(word));
    return format("%so repeat it: leaktrail run --fail-at %s -- %s",
                  finding->provoking_sites > 1 ? format("%zu sites lead to it. T", finding->provoking_sites)
                                               : "T",
                  text_for_shell(finding->provoked->site), words.count ? text_join(&words, " ") : "COMMAND");
}

const char *related_text(const struct finding *finding, const struct related *related)
{
    const char *test = related->test ? related->test : "outside any test";
    bool elsewhere = related->test != finding->test;

    if (related->kind)
        return format("%s %s%s%s: %s", related->role, related->kind, elsewhere ? " from " : "",
                      elsewhere ? test : "", related->detail);
    if (related->names_agent)
        return format("%s %s", related->role, by_whom(finding, related));
    return format("%s%s%s", related->role,
                  !elsewhere      ? ""
                  : related->test ? " in "
                                  : " ",
                  elsewhere ? test : "");
}

const char *finding_stack_role(const struct finding *finding)
{
    /* What was never acquired has the stack of its release. */
    FOR_EACH(const struct related *, related, finding->related)
        if (finding->problem == INVALID_RELEASE && related->stack == finding->stack)
            return "released at";
    return problems[finding->problem].stack;
}

const char *thread_heading(const struct thread *thread)
{
    return format("Thread %d%s%s%s", thread->id, thread->crashed ? " crashed" : "", thread->state ? ": " : "",
                  thread->state ? thread->state : "");
}

const char *step_text(const struct step *step)
{
    const struct related *what = &step->what;

    return format("%s %s%s%s", what->role, what->kind, *what->detail ? format(" (%s)", what->detail) : "",
                  what->call ? format(" by %s", what->call) : "");
}

bool finding_is_minor(const struct finding *finding)
{
    return finding_is_note(finding) && !finding->always_shown;
}

static bool is_urgent(const struct finding *finding)
{
    return finding->fails && problem_is(finding->problem, IS_URGENT);
}

struct list findings_urgent_first(const struct list *findings)
{
    struct list first = {0}, rest = {0}, *urgent;
    struct map by_test = {0};

    FOR_EACH(const struct finding *, finding, *findings)
        if (is_urgent(finding))
            list_add(MAP_OBJECT(&by_test, finding->test, struct list), finding);
    FOR_EACH(const struct finding *, finding, *findings) {
        if ((urgent = finding->fails ? MAP_GET(&by_test, finding->test) : NULL)) {
            list_add_all(&first, urgent);
            urgent->count = 0;
        }
        if (!is_urgent(finding))
            list_add(urgent ? &first : &rest, finding);
    }
    list_add_all(&first, &rest);
    return first;
}

struct tally tally_of(const struct result *result)
{
    struct tally tally = {0};

    FOR_EACH(const struct finding *, finding, result->findings) {
        tally.failing += finding->fails;
        tally.shown += finding->shown;
        tally.notes += finding_is_note(finding);
        tally.minor += finding_is_minor(finding);
        tally.by_status[finding->status]++;
        tally.by_excuse[finding->excuse] += finding->is_excused;
    }
    FOR_EACH(const struct hidden *, hidden, result->hidden)
        tally.suppressed += hidden->count;
    return tally;
}

void tally_list_not_failing(const struct tally *tally, size_t notes, struct list *parts)
{
    for (enum status status = 0; status < STATUSES; status++)
        if (status_is_accepted(status) && tally->by_status[status])
            list_add(parts, format("%zu %s", tally->by_status[status], status_name(status)));
    if (notes)
        list_add(parts, text_counted(notes, "note"));
    if (tally->suppressed)
        list_add(parts, format("%" PRIu64 " suppressed", tally->suppressed));
}

const char *result_not_failing(const struct result *result)
{
    const struct tally tally = tally_of(result);
    struct list parts = {0};

    tally_list_not_failing(&tally, tally.notes, &parts);
    return parts.count ? text_join(&parts, ", ") : NULL;
}

static const char *kinds_left_out(const struct result *result)
{
    struct list names = {0};

    for (unsigned family = 0; family < LT_FAMILY_COUNT; family++) {
        bool whole = lt_family_info(family)->pattern && !lt_family_in(&result->kinds, family);

        if (whole)
            list_add(&names, lt_family_info(family)->pattern);
        for (unsigned kind = 0; !whole && kind < LT_KIND_COUNT; kind++)
            if (lt_kind_family(kind) == family && !lt_kind_in(&result->kinds, kind))
                list_add(&names, lt_kind_name(kind));
    }
    return names.count ? format("; without %s", text_join(&names, ", ")) : "";
}

const char *result_extent(const struct result *result)
{
    size_t tests = 0;

    FOR_EACH(const struct test *, test, result->tests)
        tests += test->name && !test->is_fixture;
    if (result->was_provoked)
        return format("%s tried%s, %s",
                      result->sites_failed == result->sites
                          ? text_counted(result->sites, "site")
                          : format("%zu of %s", result->sites_failed, text_counted(result->sites, "site")),
                      result->narrowed ? format(", narrowed to %s", result->narrowed) : "",
                      text_counted(tests ? tests : 1, "test"));
    return format("%s, %s%s%s%s%s", text_counted(tests ? tests : 1, "test"),
                  text_counted(result->processes, "process"),
                  result->ranks.count ? format(", %s", ranks_text(&result->ranks)) : "",
                  result->runs > 1 ? format(", %zu runs", result->runs) : "", kinds_left_out(result),
                  result->narrowed ? format("; narrowed to %s", result->narrowed) : "");
}

const char *verdict_text(const struct result *result)
{
    size_t failing = tally_of(result).failing;

    if (result->unjudged.count)
        return "COULD NOT JUDGE";
    if (failing)
        return format("FAILED: %s%s", text_counted(failing, "finding"),
                      result->compared ? " beyond the baseline" : "");
    return result->compared ? "clean against the baseline" : "clean";
}

const char *result_headline(const struct result *result)
{
    return result->unjudged.count ? verdict_text(result)
                                  : format("%s (%s)", verdict_text(result), result_extent(result));
}

json_t *counts_json(const uint64_t *by_kind)
{
    json_t *counts = json_object();

    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (by_kind[kind])
            json_object_set_new(counts, lt_kind_name(kind), json_integer((json_int_t)by_kind[kind]));
    return counts;
}
