#include <jansson.h>

#include "base/text.h"
#include "render/render.h"

enum {
    SCHEMA = 1
};

static json_t *array_of(const struct list *items, json_t *(*convert)(const void *))
{
    json_t *array = json_array();
    const void *item;

    FOR_EACH(item, *items)
        json_array_append_new(array, convert(item));
    return array;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static json_t *frame_json(const void *item)
{
    const struct frame *frame = item;

    return json_pack("{s:s, s:s, s:I, s:s}", "function", or_empty(frame->function), "file",
                     or_empty(frame->file), "line", (json_int_t)frame->line, "module",
                     frame->python ? "python" : or_empty(frame->module));
}

static json_t *text_json(const void *item)
{
    return json_string(item);
}

static json_t *related_json(const void *item)
{
    const struct related *related = item;

    return json_pack("{s:s, s:s?, s:s*, s:s*, s:o}", "role", related->role, "test", related->test, "kind",
                     related->kind, "detail", related->detail, "stack", array_of(related->stack, frame_json));
}

static json_t *finding_json(const void *item)
{
    const struct finding *finding = item;
    json_t *object = json_pack(
        "{s:s, s:s, s:s?, s:I, s:I, s:b, s:s, s:s, s:o, s:o, s:s*, s:s*, s:s*, s:s*}", "problem",
        problem_names[finding->problem], "kind", finding->kind, "test", finding->test, "count",
        (json_int_t)finding->count, "bytes", (json_int_t)finding->bytes, "fails", finding->fails, "site",
        finding->site->text, "detail", finding->detail, "stack", array_of(finding->stack, frame_json),
        "related", array_of(&finding->related, related_json), "status", status_name(finding->status),
        "outcome", outcome_name(finding->outcome), "note", finding->excuse, "program", finding->program);

    if (finding->status != FIXED) {
        json_object_set_new(object, "pid", json_integer(finding->pid));
        json_object_set_new(object, "runs", json_integer((json_int_t)finding->runs));
        json_object_set_new(object, "test_runs", json_integer((json_int_t)finding->test_runs));
    }
    if (finding->owners.count)
        json_object_set_new(object, "owners", array_of(&finding->owners, text_json));
    if (finding->others.count)
        json_object_set_new(object, "others", array_of(&finding->others, text_json));
    if (finding->status == GROWN)
        json_object_set_new(object, "accepted", json_integer((json_int_t)finding->accepted));
    if (finding->status == MOVED)
        json_object_set_new(object, "moved_from", json_pack("s?", finding->moved_from));
    return object;
}

static json_t *test_json(const void *item)
{
    const struct test *test = item;
    json_t *acquired = json_object();

    for (unsigned kind = 0; kind < LT_KIND_COUNT; kind++)
        if (test->acquired[kind])
            json_object_set_new(acquired, lt_kind_name(kind), json_integer((json_int_t)test->acquired[kind]));
    return json_pack("{s:s?, s:b, s:s?, s:I, s:o}", "name", test->name, "fixture", test->is_fixture,
                     "outcome", outcome_name(test->outcome), "runs", (json_int_t)test->runs, "acquired",
                     acquired);
}

static json_t *remark_json(const void *item)
{
    const struct remark *remark = item;

    return json_pack("{s:s, s:s}", "cause", remark->cause, "remedy", remark->remedy);
}

static json_t *hidden_json(const void *item)
{
    const struct hidden *hidden = item;

    return json_pack("{s:s, s:b, s:s?, s:I}", "rule", hidden->rule, "built_in", hidden->reason != NULL,
                     "reason", hidden->reason, "count", (json_int_t)hidden->count);
}

void render_json(FILE *out, const struct result *result, const struct view *view)
{
    static const char *const verdicts[] = {
        [CLEAN] = "clean", [FINDINGS] = "findings", [UNJUDGED] = "unjudged"};
    json_t *report = json_pack(
        "{s:i, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "schema", SCHEMA, "verdict", verdicts[verdict_of(result)],
        "findings", array_of(&result->findings, finding_json), "unjudged",
        array_of(&result->obstacles, remark_json), "unwatched", array_of(&result->unwatched, remark_json),
        "warnings", array_of(&result->warnings, remark_json), "suppressed",
        array_of(&result->hidden, hidden_json), "tests", array_of(&result->tests, test_json));

    (void)view;
    json_dumpf(report, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(report);
}
