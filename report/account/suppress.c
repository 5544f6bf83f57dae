#include "account/suppress.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "model/frame.h"
#include "model/identity.h"

struct rule {
    struct lt_kind_set kinds;
    const char *pattern; /* NULL in an exact rule */
    struct identity exact;
    bool any_test;
    const char *line, *place;
};

static const struct built_in {
    enum lt_kind kind;
    bool only_retained;
    unsigned depth;
    const char *place, *function, *reason;
} built_ins[] = {
#define ONLY_RETAINED true
#define ONLY_HELD false
#define LT_KEPT(kind, problems, ...) {LT_##kind, ONLY_##problems, __VA_ARGS__},
#include "interpose/format/known.def"
};

/* It is a baseline's line without a count, and perhaps without a test. */
static const char *parse_exact_rule(const char *text, struct rule *rule)
{
    json_error_t json_error;
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &json_error);

    if (!object)
        return format("this is not valid JSON: %s", json_error.text);
    if ((rule->any_test = !json_object_get(object, "test")))
        json_object_set_new(object, "test", json_null());
    const char *error = json_object_get(object, "count")
                            ? "a rule hides any count; give a baseline with --baseline, or remove \"count\""
                            : identity_parse(object, &rule->exact);
    json_decref(object);
    return error;
}

static const char *parse_rule(char *text, struct rule *rule)
{
    size_t colon = strcspn(text, ":"), length = colon;

    rule->line = intern(text);
    if (*text == '{')
        return parse_exact_rule(text, rule);
    if (!text[colon])
        return "expected KIND:PATTERN, as in leak:parse_* or fd:open_log";
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    const char *kind = text_lower(text_copy(text, length));
    if (strcmp(kind, "leak") == 0)
        lt_kinds_change(&rule->kinds, "heap", strlen("heap"), true);
    else if (!lt_kinds_change(&rule->kinds, kind, length, true))
        return format("'%s' is no kind; the kinds are leak (for heap), %s", kind, kind_names());
    rule->pattern = text + colon + 1 + strspn(text + colon + 1, " \t");

    return *rule->pattern ? NULL : "the pattern is empty; write * to match everything";
}

const char *suppressions_read(const char *path, struct list *rules)
{
    struct list lines = {0};
    const char *error = file_read_lines(path, &lines);

    if (error)
        return error;
    FOR_EACH(const struct line *, line, lines) {
        struct rule *rule = COPY((struct rule){.place = format("%s:%zu", path, line->number)});

        if (text_starts(line->text, SUPPRESSIONS_VERSION_LINE) &&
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
    FOR_EACH(const struct frame *, frame, *stack)
        if (pattern_matches(rule->pattern, frame->function) || pattern_matches(rule->pattern, frame->name) ||
            pattern_matches(rule->pattern, frame->file) || pattern_matches(rule->pattern, frame->module))
            return true;
    return false;
}

/* Only --bpf gives such a resource a stack, and a rule for its target must hold with and without that. */
static bool no_hook_saw(const struct finding *finding, const char *call)
{
    return !finding->stack->count || (call && text_starts(call, "SYS_"));
}

static bool rule_matches(const struct rule *rule, const struct finding *finding, const char *target,
                         const char *call)
{
    if (!rule->pattern)
        return finding->kind == rule->exact.kind && finding->site->text == rule->exact.site->text &&
               finding->problem == rule->exact.problem &&
               (rule->any_test || finding->test == rule->exact.test);
    if (!lt_kind_in(&rule->kinds, finding->kind))
        return false;
    FOR_EACH(const struct related *, related, finding->related)
        if (problem_is(finding->problem, IS_WRONG_RELEASE) && stack_matches(rule, related->stack))
            return true;
    if ((no_hook_saw(finding, call) || finding->type) && pattern_matches(rule->pattern, target))
        return true;
    if (!finding->stack->count)
        return pattern_matches(rule->pattern, finding->site->text);
    return stack_matches(rule, finding->whole_stack) || stack_matches(rule, finding_judged_stack(finding)) ||
           pattern_matches(rule->pattern, call);
}

static bool built_in_matches_stack(const struct built_in *rule, const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->origin == PROJECT || frame_at == rule->depth)
            break;
        if (pattern_matches(rule->place, frame->python ? frame->file : frame->module) &&
            (pattern_matches(rule->function, frame->name) ||
             pattern_matches(rule->function, frame->exported)))
            return true;
    }
    return false;
}

/* A small block is judged by its native stack, and only the other one has its Python frames. */
static bool built_in_matches(const struct built_in *rule, const struct finding *finding, const char *target,
                             const char *call)
{
    if (rule->kind != finding->kind ||
        !(rule->only_retained ? finding->problem == RETAINED : problem_is(finding->problem, IS_HELD)))
        return false;
    if (!rule->function && rule->depth) {
        const struct frame *innermost = finding->stack->count ? finding->stack->items[0] : NULL;

        return innermost && innermost->origin != PROJECT && pattern_matches(rule->place, innermost->module) &&
               pattern_matches(rule->place, target);
    }
    if (!rule->function)
        return no_hook_saw(finding, call) && pattern_matches(rule->place, target);
    return built_in_matches_stack(rule, finding_judged_stack(finding)) ||
           (finding->stack->count && ((const struct frame *)finding->stack->items[0])->python &&
            built_in_matches_stack(rule, finding->stack));
}

static bool hide(struct collector *collector, const struct finding *finding, const void *rule,
                 const char *name, const char *reason)
{
    collector_hide(collector, rule, (struct hidden){name, reason, finding->count, .is_built_in = reason});
    return true;
}

/* NULL for a line that LeakSanitizer would not take for a rule. Equal lines give one rule, and so one count.
 */
static const struct rule *compiled_in_rule(const char *line)
{
    static struct map rules;
    void **place = MAP_PLACE(&rules, line);

    if (!*place && line && text_starts(line, "leak:")) {
        struct rule *rule = NEW(struct rule);

        *place = parse_rule(text_copy(line, strlen(line)), rule) ? NULL : rule;
    }
    return *place;
}

bool suppressions_hide(struct collector *collector, const struct dump *dump, const struct finding *finding,
                       const char *target, const char *call)
{
    const struct rule *first = NULL;

    /* A rule that comes second is not unused: it may be the only one that matches elsewhere. */
    FOR_EACH(const struct rule *, rule, collector->policy->suppressions) {
        if ((first && !collector->policy->lists_unused) || !rule_matches(rule, finding, target, call))
            continue;
        MAP_ADD(&collector->used, rule);
        first = first ? first : rule;
    }
    if (first)
        return hide(collector, finding, first, first->line, NULL);
    FOR_EACH(const struct lt_suppression_record *, record, dump->records[LT_SUPPRESSION]) {
        const struct rule *rule = compiled_in_rule(intern(dump_string(dump, record->line)));

        if (rule && finding->problem == LEAK && rule_matches(rule, finding, target, call))
            return hide(collector, finding, rule, rule->line,
                        "it is in the program's __lsan_default_suppressions");
    }
    for (const struct built_in *row = built_ins; row < built_ins + COUNT(built_ins); row++)
        if (built_in_matches(row, finding, target, call))
            return hide(collector, finding, row,
                        format("%s:%s", lt_kind_name(row->kind), row->function ? row->function : row->place),
                        row->reason);
    return false;
}

void suppressions_list_unused(const struct collector *collector)
{
    FOR_EACH(const struct rule *, rule, collector->policy->suppressions)
        if (!MAP_GET(&collector->used, rule))
            remark_add(&collector->result->unused,
                       format("the suppression at %s matched nothing: %s", rule->place, rule->line),
                       UNUSED_REMEDY);
}
