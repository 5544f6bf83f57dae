#include "judge/suppress.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"

#define VERSION_LINE "# leaktrail suppressions, version "

enum {
    VERSION = 1
};

struct rule {
    struct lt_kind_set kinds;
    const char *pattern;
    struct hidden hidden;
};

static struct built_in {
    enum lt_kind kind;
    unsigned problems, depth;
    const char *place, *function;
    struct hidden hidden;
} built_ins[] = {
#define BUILT_IN(kind, problems, depth, place, function, reason)                                             \
    {kind, problems, depth, place, function, {NULL, reason, 0}},
#include "judge/builtin.def"
#undef BUILT_IN
};

/* LeakSanitizer's patterns: any part of the text, with * for any run and ^ and $ for its ends. */
static bool matches(const char *pattern, const char *text)
{
    bool anchored = *pattern == '^';

    if (!text || !*text)
        return false;
    for (pattern += anchored;; pattern++, anchored = false) {
        size_t length = strcspn(pattern, "*$"), left = strlen(text);

        if (pattern[length] == '$')
            return (anchored ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        text =
            anchored ? (strncmp(text, pattern, length) ? NULL : text) : memmem(text, left, pattern, length);
        if (!text)
            return false;
        text += length;
        if (!*(pattern += length))
            return true;
    }
}

static const char *parse_rule(char *text, struct rule *rule)
{
    size_t colon = strcspn(text, ":"), length = colon;
    char *kind;

    if (!text[colon])
        return "expected KIND:PATTERN, as in leak:parse_* or fd:open_log";
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    kind = copy_text(text, length);
    for (char *c = kind; *c; c++)
        *c = (char)tolower((unsigned char)*c);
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

        if (starts_with(line->text, VERSION_LINE) &&
            strtol(line->text + strlen(VERSION_LINE), NULL, 10) > VERSION)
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
        if (matches(rule->pattern, frame->function) || matches(rule->pattern, frame->name) ||
            matches(rule->pattern, frame->file) || matches(rule->pattern, frame->module))
            return true;
    return false;
}

static bool rule_matches(const struct rule *rule, const struct finding *finding, const char *call)
{
    const struct related *related;

    /* A wrong release is the fault of whoever made it. */
    FOR_EACH(related, finding->related)
        if (finding->problem >= DOUBLE_RELEASE && finding->problem <= CLOSED_UNDER_OWNER &&
            stack_matches(rule, related->stack))
            return true;
    if (!finding->stack->count)
        return matches(rule->pattern, finding->detail) || matches(rule->pattern, finding->site->text);
    return stack_matches(rule, finding->stack) || matches(rule->pattern, call);
}

static bool built_in_matches(const struct built_in *rule, const struct finding *finding)
{
    const struct frame *frame;

    if (!rule->function)
        return !finding->stack->count && matches(rule->place, finding->detail);
    FOR_EACH(frame, *finding->stack) {
        if (frame->origin == PROJECT || frame_at == rule->depth)
            break;
        if (matches(rule->place, frame->python ? frame->file : frame->module) &&
            (matches(rule->function, frame->name) || matches(rule->function, frame->exported)))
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

bool suppress(const struct list *rules, const struct finding *finding, enum lt_kind kind, const char *call,
              struct result *result)
{
    struct rule *rule;

    FOR_EACH(rule, *rules)
        if (lt_kind_in(&rule->kinds, kind) && rule_matches(rule, finding, call))
            return hide(&rule->hidden, finding, result);
    for (struct built_in *built_in = built_ins; built_in < built_ins + COUNT(built_ins); built_in++) {
        if (built_in->kind != kind || !(built_in->problems & 1U << finding->problem) ||
            !built_in_matches(built_in, finding))
            continue;
        built_in->hidden.rule =
            format("%s:%s", lt_kind_name(kind), built_in->function ? built_in->function : built_in->place);
        return hide(&built_in->hidden, finding, result);
    }
    return false;
}
