#include <jansson.h>

#include "base/json.h"
#include "model/cause.h"
#include "model/postmortem.h"
#include "model/ranks.h"
#include "render/render.h"
#include "render/words.h"

enum {
    SCHEMA = 1
};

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

static json_t *rank_json(const void *item)
{
    return json_integer(AS_NUMBER(item));
}

static json_t *related_json(const void *item)
{
    const struct related *related = item;

    return json_pack("{s:s, s:s?, s:s*, s:s*, s:s*, s:o}", "role", related->role, "test", related->test,
                     "call", related->call, "kind", related->kind, "detail", related->detail, "stack",
                     list_to_json(related->stack, frame_json));
}

static json_t *finding_json(const void *item)
{
    const struct finding *finding = item;
    json_t *object = json_pack(
        "{s:s, s:s, s:s?, s:I, s:I, s:b, s:s, s:s, s:o, s:o, s:s*, s:s*, s:s*, s:s*}", "problem",
        problems[finding->problem].name, "kind", lt_kind_name(finding->kind), "test", finding->test, "count",
        (json_int_t)finding->count, "bytes", (json_int_t)finding->bytes, "fails", finding->fails, "site",
        finding->site->text, "detail", finding->detail, "stack", list_to_json(finding->stack, frame_json),
        "related", list_to_json(&finding->related, related_json), "status", status_name(finding->status),
        "outcome", outcome_name(finding->outcome), "note", excuses[finding->excuse].reason, "program",
        finding->program);

    if (finding->status != FIXED) {
        json_object_set_new(object, "cause", json_string(finding_cause(finding)));
        json_object_set_new(object, "pid", json_integer(finding->pid));
        json_object_set_new(object, "runs", json_integer((json_int_t)finding->runs));
        json_object_set_new(object, "test_runs", json_integer((json_int_t)finding->test_runs));
    }
    json_object_update_new(
        object,
        json_pack("{s:s*, s:s*, s:o*}", "inside", finding->inside, "handed_by", finding->handed_by, "excused",
                  finding->is_excused ? json_pack("{s:s, s:s}", "rule", excuses[finding->excuse].rule,
                                                  "reason", excuses[finding->excuse].reason)
                                      : NULL));
    if (finding->ranks.count) {
        json_object_set_new(object, "ranks", list_to_json(&finding->ranks, rank_json));
        json_object_set_new(object, "rank_ranges", json_string(ranks_ranges(&finding->ranks)));
        json_object_set_new(object, "per_rank", json_integer((json_int_t)finding->per_rank));
    }
    if (finding->provoked)
        json_object_set_new(object, "provoked",
                            json_pack("{s:s, s:s, s:s, s:I}", "site", finding->provoked->site, "call",
                                      finding->provoked->call, "error", finding->provoked->error, "sites",
                                      (json_int_t)finding->provoking_sites));
    if (finding->held_by)
        json_object_set_new(object, "held_by", texts_to_json(finding->held_by));
    if (finding->problem == GROWTH && finding->rounds)
        json_object_set_new(object, "rounds", json_integer((json_int_t)finding->rounds));
    if (finding->owners.count)
        json_object_set_new(object, "owners", texts_to_json(&finding->owners));
    if (finding->others.count)
        json_object_set_new(object, "others", texts_to_json(&finding->others));
    if (finding->status == GROWN)
        json_object_set_new(object, "accepted", json_integer((json_int_t)finding->accepted));
    if (finding->status == MOVED)
        json_object_set_new(object, "moved_from", json_pack("s?", finding->moved_from));
    return object;
}

static json_t *test_json(const void *item)
{
    const struct test *test = item;

    return json_pack("{s:s?, s:b, s:s?, s:I, s:o, s:o, s:I, s:I, s:o*, s:o*}", "name", test->name, "fixture",
                     test->is_fixture, "outcome", outcome_name(test->outcome), "runs", (json_int_t)test->runs,
                     "acquired", counts_json(test->acquired), "live", counts_json(test->live), "live_bytes",
                     (json_int_t)test->live_bytes, "kept_bytes", (json_int_t)test->kept_bytes, "resident",
                     test->usage.resident ? json_integer((json_int_t)test->usage.resident) : NULL, "kept",
                     test->usage.resident && test->usage.kept != LT_UNKNOWN
                         ? json_integer((json_int_t)test->usage.kept)
                         : NULL);
}

static json_t *remark_json(const void *item)
{
    const struct remark *remark = item;

    return json_pack("{s:s, s:s}", "cause", remark->cause, "remedy", remark->remedy);
}

static json_t *hidden_json(const void *item)
{
    const struct hidden *hidden = item;

    return json_pack("{s:s, s:b, s:s?, s:I}", "rule", hidden->rule, "built_in", hidden->is_built_in, "reason",
                     hidden->reason, "count", (json_int_t)hidden->count);
}

static json_t *call_json(const void *item)
{
    const struct pending_call *call = item;

    return json_pack("{s:s, s:o, s:o*, s:s*, s:o}", "name", call->name, "stack",
                     list_to_json(call->stack, frame_json), "resource",
                     call->subject ? related_json(call->subject) : NULL, "waits_for", call->waits_for,
                     "related", list_to_json(&call->related, related_json));
}

static json_t *thread_json(const void *item)
{
    const struct thread *thread = item;

    return json_pack("{s:i, s:b, s:s*, s:o, s:o}", "id", thread->id, "crashed", thread->crashed, "state",
                     thread->state, "stack", list_to_json(thread->stack, frame_json), "calls",
                     list_to_json(&thread->calls, call_json));
}

static json_t *step_json(const void *item)
{
    const struct step *step = item;
    json_t *object = related_json(&step->what);

    json_object_set_new(object, "seconds", json_real(step->seconds));
    json_object_set_new(object, "thread", json_integer(step->thread));
    return object;
}

static json_t *postmortem_json(const void *item)
{
    const struct postmortem *postmortem = item;
    json_t *in_flight = json_array();

    FOR_EACH(const struct thread *, thread, postmortem->threads)
        FOR_EACH(const struct pending_call *, call, thread->calls)
            json_array_append_new(in_flight, json_string(call->name));
    return json_pack("{s:i, s:o*, s:s, s:s, s:s?, s:s*, s:o, s:o, s:o, s:o, s:o}", "pid", postmortem->pid,
                     "rank", postmortem->rank == LT_NO_RANK ? NULL : json_integer(postmortem->rank),
                     "program", postmortem->program, "end", postmortem->end, "test", postmortem->test,
                     "incomplete", postmortem->incomplete, "in_flight", in_flight, "threads",
                     list_to_json(&postmortem->threads, thread_json), "timeline",
                     list_to_json(&postmortem->timeline, step_json), "misuse",
                     list_to_json(&postmortem->misuse, finding_json), "held",
                     list_to_json(&postmortem->held, finding_json));
}

/* A value is written at a depth, in the layout that Jansson would give the whole. */
struct stream {
    FILE *out;
    const char *line_break;
};

static int put(const char *bytes, size_t size, void *context)
{
    const struct stream *stream = context;

    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            fputs_unlocked(stream->line_break, stream->out);
        else
            putc_unlocked(bytes[i], stream->out);
    }
    return 0;
}

static void put_value(FILE *out, const char *line_break, json_t *value)
{
    if (!value || json_dump_callback(value, put, &(struct stream){out, line_break},
                                     JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY) != 0)
        memory_exhausted();
    json_decref(value);
}

/* One item at a time: a tree of them all would take many times the memory of the result. */
static void put_list(FILE *out, const char *key, const struct list *items, json_t *(*convert)(const void *))
{
    fprintf(out, ",\n \"%s\": [", key);
    FOR_EACH(const void *, item, *items) {
        fputs(item_at ? ",\n  " : "\n  ", out);
        put_value(out, "\n  ", convert(item));
    }
    fputs(items->count ? "\n ]" : "]", out);
}

void render_json(FILE *out, const struct result *result, const struct view *view)
{
    (void)view;
    fprintf(out, "{\n \"schema\": %d,\n \"verdict\": \"%s\"", SCHEMA, verdict_name(verdict_of(result)));
    if (result->narrowed) {
        fputs(",\n \"narrowed\": ", out);
        put_value(out, "\n ", json_string(result->narrowed));
    }
    if (result->was_provoked)
        fprintf(out, ",\n \"sites\": %zu,\n \"sites_failed\": %zu", result->sites, result->sites_failed);
    put_list(out, "findings", &result->findings, finding_json);
    put_list(out, "unjudged", &result->unjudged, remark_json);
    put_list(out, "unwatched", &result->unwatched, remark_json);
    put_list(out, "warnings", &result->warnings, remark_json);
    if (result->lists_unused)
        put_list(out, "unused", &result->unused, remark_json);
    put_list(out, "suppressed", &result->hidden, hidden_json);
    put_list(out, "tests", &result->tests, test_json);
    if (result->has_postmortems)
        put_list(out, "processes", &result->postmortems, postmortem_json);
    fputs("\n}\n", out);
}
