#include "judge/suppress.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "judge/baseline.h"

struct rule {
    struct lt_kind_set kinds;
    const char *pattern; /* NULL in an exact rule */
    struct entry exact;
    bool any_test;
    struct hidden hidden;
};

static struct built_in {
    enum lt_kind kind;
    unsigned problems, depth;
    const char *place, *function;
    struct hidden hidden;
} built_ins[] = {
#define KEPT_RETAINED (1U << RETAINED)
#define KEPT_HELD (1U << LEAK | 1U << LATE_RELEASE | 1U << RETAINED)
#define LT_KEPT(kind, problems, depth, place, function, reason)                                              \
    {LT_##kind, KEPT_##problems, depth, place, function, {NULL, reason, 0}},
#include "interpose/format/known.def"
};

/* It is a baseline's line without a count, and perhaps without a test. */
static const char *parse_exact_rule(const char *text, struct rule *rule)
{
    json_error_t json_error;
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &json_error);
    const char *error;

    if (!object)
        return format("this is not valid JSON: %s", json_error.text);
    if ((rule->any_test = !json_object_get(object, "test")))
        json_object_set_new(object, "test", json_null());
    error = json_object_get(object, "count")
                ? "a rule hides any count; give a baseline with --baseline, or remove \"count\""
                : parse_identity(object, &rule->exact);
    json_decref(object);
    if (error)
        return error;
    lt_kinds_change(&rule->kinds, rule->exact.kind, strlen(rule->exact.kind), true);
    rule->hidden.rule = intern(text);
    return NULL;
}

const char *exact_rule(const struct finding *finding)
{
    const struct entry entry = {finding->problem, finding->kind, finding->test, .site = finding->site};

    return json_line(identity_json(&entry), JSON_ENSURE_ASCII);
}

static const char *parse_rule(char *text, struct rule *rule)
{
    size_t colon = strcspn(text, ":"), length = colon;
    const char *kind;

    if (*text == '{')
        return parse_exact_rule(text, rule);
    if (!text[colon])
        return "expected KIND:PATTERN, as in leak:parse_* or fd:open_log";
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    kind = lower_case(copy_text(text, length));
    if (strcmp(kind, "leak") == 0)
        lt_kinds_change(&rule->kinds, "heap", strlen("heap"), true);
    else if (!lt_kinds_change(&rule->kinds, kind, length, true))
        return format("'%s' is no kind; the kinds are leak (for heap), %s", kind, kind_names());
    rule->pattern = text + colon + 1 + strspn(text + colon + 1, " \t");
    rule->hidden.rule = intern(text);
    return *rule->pattern ? NULL : "the pattern is empty; write * to match everything";
}

const char *read_suppressions(const char *path, struct list *rules)
{
    struct list lines = {0};
    const char *error = read_lines(path, &lines);
    const struct line *line;

    if (error)
        return error;
    FOR_EACH(line, lines) {
        struct rule *rule = NEW(struct rule);

        if (starts_with(line->text, SUPPRESSIONS_VERSION_LINE) &&
            strtol(line->text + strlen(SUPPRESSIONS_VERSION_LINE), NULL, 10) > SUPPRESSIONS_VERSION)
            error = "this file is from a newer leaktrail";
        else if (*line->text != '#' && !(error = parse_rule(line->text, rule)))
            list_add(rules, rule);
        if (error)
            return format("%s:%zu: %s", path, line->number, error);
    }
    return NULL;
}

static bool stack_matches(const struct rule *rule, const struct list *stack)
{
    const struct frame *frame;

    FOR_EACH(frame, *stack)
        if (matches_pattern(rule->pattern, frame->function) || matches_pattern(rule->pattern, frame->name) ||
            matches_pattern(rule->pattern, frame->file) || matches_pattern(rule->pattern, frame->module))
            return true;
    return false;
}

/* Only --bpf gives such a resource a stack, and a rule for its target must hold with and without that. */
static bool no_hook_saw(const struct finding *finding, const char *call)
{
    return !finding->stack->count || (call && starts_with(call, "SYS_"));
}

static bool rule_matches(const struct rule *rule, const struct finding *finding, const char *call)
{
    const struct related *related;

    if (!rule->pattern)
        return finding->site->text == rule->exact.site->text && finding->problem == rule->exact.problem &&
               (rule->any_test || finding->test == rule->exact.test);
    /* A wrong release is the fault of whoever made it. */
    FOR_EACH(related, finding->related)
        if (finding->problem >= DOUBLE_RELEASE && finding->problem <= CLOSED_UNDER_OWNER &&
            stack_matches(rule, related->stack))
            return true;
    if (no_hook_saw(finding, call) && matches_pattern(rule->pattern, finding->detail))
        return true;
    if (!finding->stack->count)
        return matches_pattern(rule->pattern, finding->site->text);
    return stack_matches(rule, finding->stack) || matches_pattern(rule->pattern, call);
}

static bool built_in_matches(const struct built_in *rule, const struct finding *finding, const char *call)
{
    const struct frame *frame;

    if (!rule->function)
        return no_hook_saw(finding, call) && matches_pattern(rule->place, finding->detail);
    FOR_EACH(frame, *finding->stack) {
        if (frame->origin == PROJECT || frame_at == rule->depth)
            break;
        if (matches_pattern(rule->place, frame->python ? frame->file : frame->module) &&
            (matches_pattern(rule->function, frame->name) ||
             matches_pattern(rule->function, frame->exported)))
            return true;
    }
    return false;
}

static bool hide(struct hidden *hidden, const struct finding *finding, struct result *result)
{
    if (!hidden->count)
        list_add(&result->hidden, hidden);
    hidden->count += finding->count;
    return true;
}

bool allow(const struct lt_kind_set *kinds, const struct finding *finding, enum lt_kind kind,
           struct result *result)
{
    static struct hidden marked = {"the leaktrail_allow marker", NULL, 0};

    return (finding->problem == LEAK || finding->problem == LATE_RELEASE || finding->problem == RETAINED) &&
           lt_kind_in(kinds, kind) && hide(&marked, finding, result);
}

bool suppress(const struct list *rules, const struct finding *finding, enum lt_kind kind, const char *call,
              struct result *result)
{
    struct rule *rule;

    FOR_EACH(rule, *rules)
        if (lt_kind_in(&rule->kinds, kind) && rule_matches(rule, finding, call))
            return hide(&rule->hidden, finding, result);
    for (struct built_in *built_in = built_ins; built_in < built_ins + COUNT(built_ins); built_in++) {
        if (built_in->kind != kind || !(built_in->problems & 1U << finding->problem) ||
            !built_in_matches(built_in, finding, call))
            continue;
        built_in->hidden.rule =
            format("%s:%s", lt_kind_name(kind), built_in->function ? built_in->function : built_in->place);
        return hide(&built_in->hidden, finding, result);
    }
    return false;
}
