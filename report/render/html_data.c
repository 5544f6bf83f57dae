#include "render/html_data.h"

#include "base/json.h"
#include "base/text.h"
#include "model/identity.h"
#include "model/postmortem.h"
#include "render/prose.h"
#include "render/words.h"
#include "symbols/source.h"

struct tables {
    struct checkout checkout;
    struct map numbers; /* of frames, stacks and findings, plus one */
    struct map causes;  /* the number of each finding's */
    json_t *frames, *stacks;
};

typedef json_t *converter(struct tables *tables, const void *item);

static size_t *number_of(struct tables *tables, const void *thing)
{
    return MAP_OBJECT(&tables->numbers, thing, size_t);
}

static json_t *array_of(struct tables *tables, const struct list *items, converter *convert)
{
    json_t *array = json_array();

    FOR_EACH(const void *, item, *items)
        json_array_append_new(array, convert(tables, item));
    return array;
}

static json_t *text_json(const void *text)
{
    return json_string(text_printable(text));
}

static json_t *texts_if_any(const struct list *texts)
{
    return texts->count ? list_to_json(texts, text_json) : NULL;
}

static json_t *frame_number(struct tables *tables, const void *item)
{
    const struct frame *frame = item;
    size_t *number = number_of(tables, frame);

    if (!*number) {
        json_array_append_new(
            tables->frames,
            json_pack("{s:s, s:s, s:b, s:b, s:s*}", "name", frame->name ? text_printable(frame->name) : "??",
                      "at", text_printable(frame_position(&tables->checkout, frame)), "own",
                      frame->origin == PROJECT, "api",
                      frame->origin != INTERPRETER && frame->name && *frame->name != '_', "source",
                      text_printable(source_line(checkout_frame(&tables->checkout, frame)))));
        *number = json_array_size(tables->frames);
    }
    return json_integer((json_int_t)*number - 1);
}

static json_t *stack_number(struct tables *tables, const struct list *stack)
{
    size_t *number = number_of(tables, stack);

    if (!*number) {
        json_array_append_new(tables->stacks, array_of(tables, stack, frame_number));
        *number = json_array_size(tables->stacks);
    }
    return json_integer((json_int_t)*number - 1);
}

static json_t *best_frame_number(struct tables *tables, const struct list *stack)
{
    const struct frame *frame = checkout_best_frame(&tables->checkout, stack);

    return frame ? frame_number(tables, frame) : NULL;
}

static json_t *related_json(struct tables *tables, const struct finding *finding, const struct list *list)
{
    json_t *array = list->count ? json_array() : NULL;

    FOR_EACH(const struct related *, related, *list)
        json_array_append_new(array,
                              json_pack("{s:s, s:o}", "text", text_printable(related_text(finding, related)),
                                        "stack", stack_number(tables, related->stack)));
    return array;
}

/* What a postmortem's holdings have in common with findings. */
static json_t *holding_json(struct tables *tables, const void *item)
{
    const struct finding *finding = item;
    size_t under = finding->under ? *number_of(tables, finding->under) : 0;

    return json_pack("{s:s, s:s?, s:I, s:s, s:s?, s:o, s:o*, s:o*, s:o*, s:o*}", "kind",
                     lt_kind_name(finding->kind), "test", text_printable(finding->test), "count",
                     (json_int_t)finding->count, "quantity", finding_quantity(finding), "detail",
                     text_printable(finding->detail), "stack", stack_number(tables, finding->stack), "frame",
                     best_frame_number(tables, finding->stack), "others", texts_if_any(&finding->others),
                     "owners", texts_if_any(&finding->owners), "under",
                     under ? json_integer((json_int_t)under - 1) : NULL);
}

static json_t *finding_json(struct tables *tables, const void *item)
{
    const struct finding *finding = item;
    struct list qualifiers = finding_qualifiers(finding);
    json_t *object = holding_json(tables, finding);

    json_object_set_new(object, "cause",
                        json_integer((json_int_t)*MAP_OBJECT(&tables->causes, finding, size_t)));
    if (finding->held_by)
        json_object_set_new(object, "holder", text_json(finding_holder(finding)));
    if (finding->fails && !problem_is(finding->problem, IS_FATAL))
        json_object_set_new(object, "rule", text_json(identity_rule(finding)));
    json_object_update_new(
        object, json_pack("{s:s, s:b, s:s*, s:I, s:b, s:s, s:s, s:o*, s:I, s:o*, s:s*}", "problem",
                          problems[finding->problem].name, "fails", finding->fails, "status",
                          status_name(finding->status), "accepted", (json_int_t)finding->accepted, "minor",
                          finding_is_minor(finding), "role", finding_stack_role(finding), "site",
                          text_printable(finding->site->text), "qualifiers", texts_if_any(&qualifiers),
                          "ranks", (json_int_t)finding->ranks.count, "related",
                          related_json(tables, finding, &finding->related), "process",
                          finding->program ? text_printable(format("%s (pid %d)", path_base(finding->program),
                                                                   finding->pid))
                                           : NULL));
    return object;
}

/* `under` is a place in the same list. */
static json_t *forest_json(struct tables *tables, const struct list *findings, converter *convert)
{
    json_t *array;

    FOR_EACH(const struct finding *, finding, *findings)
        *number_of(tables, finding) = finding_at + 1;
    array = array_of(tables, findings, convert);
    FOR_EACH(const struct finding *, finding, *findings)
        *number_of(tables, finding) = 0;
    return array;
}

static json_t *test_json(const void *item)
{
    const struct test *test = item;

    return json_pack("{s:s?, s:b, s:o, s:I, s:I}", "name", text_printable(test->name), "fixture",
                     test->is_fixture, "live", counts_json(test->live), "heap", (json_int_t)test->live_bytes,
                     "resident", (json_int_t)test->usage.resident);
}

static json_t *remark_json(const void *item)
{
    const struct remark *remark = item;

    return json_pack("[s, s]", text_printable(remark->cause), text_printable(remark->remedy));
}

static json_t *hidden_json(const void *item)
{
    const struct hidden *hidden = item;

    return json_pack("[s, s]",
                     text_printable(format("%llu by %s", (unsigned long long)hidden->count, hidden->rule)),
                     text_printable(format("%s%s", hidden->is_built_in ? "Built in: " : "",
                                           hidden->reason ? hidden->reason : "")));
}

static json_t *call_json(struct tables *tables, const void *item)
{
    const struct pending_call *call = item;
    const struct related *subject = call->subject;

    return json_pack(
        "{s:s, s:o, s:o*}", "text",
        text_printable(format(
            "in %s%s%s%s", call->name,
            subject ? format(", on the %s: %s", subject->kind, subject->detail) : "",
            call->waits_for ? format("; waiting for %s", call->waits_for) : "",
            call->children > call->related.count ? format("; %zu children in all", call->children) : "")),
        "stack", stack_number(tables, call->stack), "related",
        related_json(tables, &(struct finding){0}, &call->related));
}

static json_t *thread_json(struct tables *tables, const void *item)
{
    const struct thread *thread = item;

    return json_pack("{s:s, s:o, s:o}", "text", text_printable(thread_heading(thread)), "stack",
                     stack_number(tables, thread->stack), "calls",
                     array_of(tables, &thread->calls, call_json));
}

static json_t *step_json(struct tables *tables, const void *item)
{
    const struct step *step = item;

    return json_pack("{s:f, s:i, s:s, s:o*}", "seconds", step->seconds, "thread", step->thread, "text",
                     text_printable(step_text(step)), "frame", best_frame_number(tables, step->what.stack));
}

static json_t *postmortem_json(struct tables *tables, const void *item)
{
    const struct postmortem *postmortem = item;

    return json_pack(
        "{s:s, s:s?, s:s*, s:b, s:b, s:o, s:o, s:o}", "text",
        text_printable(format("%s (pid %d) %s", postmortem->program, postmortem->pid, postmortem->end)),
        "test", text_printable(postmortem->test), "incomplete", text_printable(postmortem->incomplete),
        "cutShort", postmortem->cut_short, "runsTests", postmortem->runs_tests, "threads",
        array_of(tables, &postmortem->threads, thread_json), "timeline",
        array_of(tables, &postmortem->timeline, step_json), "held",
        forest_json(tables, &postmortem->held, holding_json));
}

json_t *html_data(const struct result *result)
{
    struct tables tables = {checkout_find(result), .frames = json_array(), .stacks = json_array()};
    struct list causes = causes_of(&result->findings), findings = {0}, tests = tests_as_run(result);

    FOR_EACH(const struct cause *, cause, causes)
        FOR_EACH(const struct group *, group, cause->groups)
            FOR_EACH(const struct finding *, finding, group->findings) {
                list_add(&findings, finding);
                *MAP_OBJECT(&tables.causes, finding, size_t) = cause_at;
            }
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "compared", result->compared, "findings",
        forest_json(&tables, &findings, finding_json), "tests", list_to_json(&tests, test_json), "processes",
        array_of(&tables, &result->postmortems, postmortem_json), "causes",
        list_to_json(&result->unjudged, remark_json), "unwatched",
        list_to_json(&result->unwatched, remark_json), "warnings",
        list_to_json(&result->warnings, remark_json), "unused", list_to_json(&result->unused, remark_json),
        "suppressed", list_to_json(&result->hidden, hidden_json), "frames", tables.frames, "stacks",
        tables.stacks);
}
