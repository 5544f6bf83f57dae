/* SARIF 2.1.0, within what GitHub code scanning accepts. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>

#include "account/candidate.h"
#include "base/json.h"
#include "base/text.h"
#include "model/postmortem.h"
#include "model/ranks.h"
#include "render/group.h"
#include "render/prose.h"
#include "render/words.h"
#include "symbols/source.h"

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"
#define ROOT "%SRCROOT%"

enum {
    MAX_RESULTS = 5000, /* GitHub keeps no more of a run */
    MAX_TESTS = 100,    /* named in one result */
    MAX_UNJUDGED = 100,
    MAX_RELATED = 100,
    UNJUDGED_RULE = PROBLEMS, /* its index, after the problems' rules */
};

static const struct problem_info unjudged = {
    "unjudged",
    true,
    .title = "CouldNotJudge",
    "The run could not be judged",
    "The record of the run is missing or incomplete, so findings may be missing too.",
    "This is not a pass. Follow the remedy in the message, and run the tests again."};

struct log {
    const struct result *result;
    const struct view *view;
    struct checkout checkout;
    struct map frames, fingerprints;
};

static json_t *rules_json(void)
{
    json_t *array = json_array();

    for (unsigned i = 0; i <= UNJUDGED_RULE; i++) {
        const struct problem_info *rule = i == UNJUDGED_RULE ? &unjudged : &problems[i];

        json_array_append_new(array,
                              json_pack("{s:s, s:s, s:{s:s}, s:{s:s}, s:{s:s}, s:{s:s}, s:{s:[s]}}", "id",
                                        rule->name, "name", rule->title, "shortDescription", "text",
                                        rule->summary, "fullDescription", "text", rule->meaning, "help",
                                        "text", rule->help, "defaultConfiguration", "level",
                                        rule->fails ? "error" : "note", "properties", "tags", "reliability"));
    }
    return array;
}

/* Even in a plain message, {0} is a placeholder and [text](target) a link. Brackets are escaped only where
 * they could make a link, since not every viewer undoes that. */
static json_t *message_json(const char *text)
{
    bool has_link = strstr(text = text_printable(text), "](") != NULL;
    char *escaped = memory_allocate(2 * strlen(text) + 1), *end = escaped;

    for (; *text; text++) {
        if (*text == '{' || *text == '}')
            *end++ = *text;
        else if (has_link && strchr("\\[]", *text))
            *end++ = '\\';
        *end++ = *text;
    }
    return json_pack("{s:s}", "text", escaped);
}

static const char *uri_of(const char *path)
{
    char *uri = memory_allocate(3 * strlen(path) + 1), *end = uri;

    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        end += snprintf(end, 4, (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return *path == '/' ? format("file://%s", uri) : uri;
}

/* A relative path is the repository's. */
static json_t *place_json(const char *path, unsigned line, const char *source)
{
    return json_pack("{s:{s:s, s:s*}, s:o*}", "artifactLocation", "uri", uri_of(path), "uriBaseId",
                     *path == '/' ? NULL : ROOT, "region",
                     line ? json_pack("{s:I, s:I, s:o*}", "startLine", (json_int_t)line, "endLine",
                                      (json_int_t)line, "snippet",
                                      source ? json_pack("{s:s}", "text", source) : NULL)
                          : NULL);
}

static json_t *frame_place_json(struct log *log, const struct frame *frame)
{
    const char *path = checkout_path(&log->checkout, frame);

    if (!path)
        return frame->file && *frame->file == '/' ? place_json(path_normal(frame->file), frame->line, NULL)
                                                  : NULL;

    return place_json(path, frame->line, source_line(checkout_frame(&log->checkout, frame)));
}

/* Stacks share most of their frames, and so do their objects. */
static json_t *frame_json(struct log *log, const struct frame *frame)
{
    json_t **known = (json_t **)MAP_PLACE(&log->frames, frame);

    if (!*known)
        *known = json_pack(
            "{s:{s:o*, s:o*, s:o}, s:s*}", "location", "physicalLocation", frame_place_json(log, frame),
            "logicalLocations",
            frame->name ? json_pack("[{s:s, s:s}]", "fullyQualifiedName", frame->name, "kind", "function")
                        : NULL,
            "message", message_json(frame->name ? frame->name : frame_position(&log->checkout, frame)),
            "module", frame->module ? path_base(frame->module) : NULL);
    return *known;
}

/* The schema allows no two alike. */
static void add_stack(struct log *log, json_t *stacks, const char *role, const struct list *stack)
{
    json_t *other;
    size_t index;

    if (!stack->count)
        return;
    json_t *frames = json_array();
    /* Around the project's code, the interpreter's and the runner's frames are most of a log's size. */
    bool is_brief = !log->view->all && checkout_best_frame(&log->checkout, stack)->origin == PROJECT;
    FOR_EACH(const struct frame *, frame, *stack)
        if (!is_brief || !frame_at || (frame->origin != INTERPRETER && frame->origin != RUNNER))
            json_array_append(frames, frame_json(log, frame));
    json_t *object = json_pack("{s:o, s:o}", "message", message_json(role), "frames", frames);
    json_array_foreach(stacks, index, other) {
        if (json_equal(other, object)) {
            json_decref(object);
            return;
        }
    }
    json_array_append_new(stacks, object);
}

/* GitHub ignores stacks, but shows this: the repository's frames, from the test inwards. */
static json_t *flows_json(struct log *log, const struct list *stack)
{
    if (!checkout_own_frame(&log->checkout, stack))
        return NULL;
    json_t *steps = json_array();
    for (size_t i = stack->count; i-- > 0;) {
        const struct frame *frame = stack->items[i];

        if (frame->origin == PROJECT && frame->line && checkout_path(&log->checkout, frame))
            json_array_append_new(
                steps, json_pack("{s:O}", "location", json_object_get(frame_json(log, frame), "location")));
    }
    return json_pack("[{s:[{s:o}]}]", "threadFlows", "locations", steps);
}

/* Code scanning shows no result that lacks a location, so this always finds one. */
static json_t *primary_place_json(struct log *log, const struct finding *finding)
{
    const struct frame *frame = checkout_own_frame(&log->checkout, finding->stack);
    const char *end = finding->test ? strstr(finding->test, "::") : NULL, *path;

    FOR_EACH(const struct related *, related, finding->related)
        frame = frame ? frame : checkout_own_frame(&log->checkout, related->stack);
    if (frame)
        return frame_place_json(log, frame);
    if (end && (path = checkout_file(text_copy(finding->test, (size_t)(end - finding->test)))))
        return place_json(path, 1, NULL);
    frame = checkout_best_frame(&log->checkout, finding->stack);
    if (frame && frame->origin == PROJECT && frame->file && *frame->file == '/')
        return frame_place_json(log, frame);
    return place_json(".", 1, NULL);
}

/* `key` has no line, address or directory. GitHub reads only the first of these. */
static json_t *fingerprints_json(struct log *log, const char *key)
{
    uint64_t hash = lt_hash(0, key, strlen(key));
    size_t *uses = MAP_OBJECT(&log->fingerprints, hash, size_t);
    const char *text = format("%016" PRIx64 ":%zu", hash, ++*uses);

    return json_pack("{s:s, s:s}", "primaryLocationLineHash", text, "leaktrailFinding/v1", text);
}

static const char *key_of(const struct finding *finding)
{
    return format("%s %s %s %zu %s%s", problems[finding->problem].name, lt_kind_name(finding->kind),
                  excuses[finding->excuse].effect == PASSES && !finding->fails ? "excused" : "-",
                  finding->test ? strlen(finding->test) + 1 : 0, finding->test ? finding->test : "",
                  finding->site->text);
}

static const char *sentences_of(const struct group *group)
{
    const struct finding *finding = &group->sum;
    struct list parts = finding_qualifiers(finding);
    const struct related *first = finding->related.count ? finding->related.items[0] : NULL;

    return format("%s: %s %s%s. Detail: %s%s%s%s.", problems[finding->problem].name,
                  finding_quantity(finding),
                  finding->test || group->tests.count > 1 ? format("in %s", tests_text(&group->tests))
                                                          : "outside any named test",
                  parts.count ? format(" (%s)", text_join(&parts, "; ")) : "", finding->detail,
                  finding->held_by ? format("; %s", finding_holder(finding)) : "", first ? "; " : "",
                  first ? related_text(finding, first) : "");
}

static json_t *test_json(const void *name)
{
    return json_pack("s?", name);
}

static json_t *properties_json(const struct group *group)
{
    const struct finding *finding = &group->sum;
    const struct list named = {group->tests.items, MIN(group->tests.count, (size_t)MAX_TESTS), 0};

    return json_pack("{s:s?, s:o, s:I, s:s, s:s, s:I, s:I, s:b, s:s*, s:o*, s:s*}", "test", finding->test,
                     "tests", list_to_json(&named, test_json), "test_count", (json_int_t)group->tests.count,
                     "kind", lt_kind_name(finding->kind), "site", finding->site->text, "count",
                     (json_int_t)finding->count, "bytes", (json_int_t)finding->bytes, "fails", finding->fails,
                     "status", status_name(finding->status), "owners",
                     finding->owners.count ? texts_to_json(&finding->owners) : NULL, "ranks",
                     finding->ranks.count ? ranks_ranges(&finding->ranks) : NULL);
}

/* If one result has these, all must. */
static void add_baseline_state(json_t *object, enum status status)
{
    json_object_set_new(object, "baselineState", json_string(status == GROWN ? "updated" : "new"));
    json_object_set_new(object, "suppressions", json_array());
}

static json_t *result_json(struct log *log, const struct group *group)
{
    const struct finding *finding = &group->sum;
    json_t *stacks = json_array(), *places = json_array(), *object;

    add_stack(log, stacks, finding_stack_role(finding), finding->stack);
    FOR_EACH(const struct related *, related, finding->related) {
        const struct frame *frame = checkout_best_frame(&log->checkout, related->stack);
        json_t *place;

        if (related_at == MAX_RELATED)
            break;
        add_stack(log, stacks, related_text(finding, related), related->stack);
        if (frame && (place = frame_place_json(log, frame)))
            json_array_append_new(places, json_pack("{s:I, s:o, s:o}", "id", (json_int_t)related_at + 1,
                                                    "physicalLocation", place, "message",
                                                    message_json(related_text(finding, related))));
    }
    object = json_pack("{s:s, s:i, s:s, s:o, s:[{s:o}], s:o, s:o, s:o*, s:o, s:o}", "ruleId",
                       problems[finding->problem].name, "ruleIndex", (int)finding->problem, "level",
                       finding->fails ? "error" : "note", "message", message_json(sentences_of(group)),
                       "locations", "physicalLocation", primary_place_json(log, finding),
                       "partialFingerprints", fingerprints_json(log, key_of(finding)), "stacks", stacks,
                       "codeFlows", flows_json(log, finding->stack), "relatedLocations", places, "properties",
                       properties_json(group));
    if (finding->status)
        add_baseline_state(object, finding->status);
    return object;
}

static const char *remark_text(const char *label, const struct remark *remark)
{
    return format("%s: %s. Remedy: %s", label, remark->cause, remark->remedy);
}

/* Many readers look at nothing but the results, and would take none for a pass. */
static json_t *unjudged_json(struct log *log, const struct remark *remark)
{
    json_t *object =
        json_pack("{s:s, s:i, s:s, s:o, s:[{s:o}], s:o}", "ruleId", unjudged.name, "ruleIndex", UNJUDGED_RULE,
                  "level", "error", "message", message_json(remark_text("Could not judge", remark)),
                  "locations", "physicalLocation", place_json(".", 1, NULL), "partialFingerprints",
                  fingerprints_json(log, unjudged.name));

    if (log->result->compared)
        add_baseline_state(object, STATUS_NEW);
    return object;
}

static void notify(json_t *notifications, const char *level, const char *text)
{
    json_array_append_new(notifications,
                          json_pack("{s:s, s:o}", "level", level, "message", message_json(text)));
}

static json_t *notifications_json(const struct result *result)
{
    json_t *notifications = json_array();

    FOR_EACH(const struct remark *, remark, result->unjudged)
        notify(notifications, "error", remark_text("Could not judge", remark));
    if (result->narrowed)
        notify(notifications, "warning", format("Narrowed to %s.", result->narrowed));
    FOR_EACH(const struct remark *, remark, result->unwatched)
        notify(notifications, "warning", remark_text("Unwatched", remark));
    FOR_EACH(const struct remark *, remark, result->warnings)
        notify(notifications, "warning", remark_text("Warning", remark));
    FOR_EACH(const struct remark *, remark, result->unused)
        notify(notifications, "note", remark_text("Unused", remark));
    FOR_EACH(const struct postmortem *, postmortem, result->postmortems)
        notify(notifications, postmortem->cut_short ? "warning" : "note",
               format("%s (pid %d) %s%s%s.", postmortem->program, postmortem->pid, postmortem->end,
                      postmortem->test ? ", in " : "", postmortem->test ? postmortem->test : ""));
    return notifications;
}

void render_sarif(FILE *out, const struct result *result, const struct view *view)
{
    json_t *results = json_array(), *fixed = json_array(), *accepted = json_array(),
           *notifications = notifications_json(result), *report;
    struct log log = {result, view, .checkout = checkout_find(result)};
    struct list listed = {0};
    size_t minor = 0, over_limit = 0;

    FOR_EACH(const struct remark *, remark, result->unjudged)
        if (remark_at < MAX_UNJUDGED)
            json_array_append_new(results, unjudged_json(&log, remark));
    FOR_EACH(const struct finding *, finding, result->findings) {
        /* GitHub ignores `suppressions` and the state "absent", and would open an alert or keep it open. */
        if (status_is_accepted(finding->status))
            json_array_append_new(
                finding->status == FIXED ? fixed : accepted,
                json_pack("{s:s, s:s, s:s?, s:s}", "problem", problems[finding->problem].name, "kind",
                          lt_kind_name(finding->kind), "test", finding->test, "site", finding->site->text));
        else if (finding_is_minor(finding) && !view->all)
            minor++;
        else
            list_add(&listed, finding);
    }
    const struct list groups = entries_of(&listed, view);
    FOR_EACH(const struct group *, group, groups) {
        if (json_array_size(results) == MAX_RESULTS)
            over_limit += group->findings.count;
        else
            json_array_append_new(results, result_json(&log, group));
    }
    if (minor)
        notify(notifications, "note", format("Not listed without --all: %s.", text_counted(minor, "note")));
    if (over_limit)
        notify(
            notifications, "warning",
            format("Left out, beyond the first %d: %s.", MAX_RESULTS, text_counted(over_limit, "finding")));
    report = json_pack(
        "{s:s, s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:[{s:b, s:o}], s:{s:{s:s}}, s:o, s:{s:s, s:o, s:o}}]}",
        "$schema", SCHEMA, "version", "2.1.0", "runs", "tool", "driver", "name", "leaktrail", "version",
        "" LT_VERSION, "rules", rules_json(), "invocations", "executionSuccessful", !result->unjudged.count,
        "toolExecutionNotifications", notifications, "originalUriBaseIds", ROOT, "uri", uri_of(source_root()),
        "results", results, "properties", "verdict", verdict_name(verdict_of(result)), "fixed", fixed,
        "accepted", accepted);
    json_dumpf(report, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(report);
}
