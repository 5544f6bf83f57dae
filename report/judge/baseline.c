#include "judge/baseline.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "judge/diff.h"
#include "judge/site.h"

enum {
    VERSION = 1
};

static const char *parse_count(const json_t *count, struct entry *entry)
{
    if (json_is_string(count) && strcmp(json_string_value(count), "any") == 0)
        entry->count = ANY_COUNT;
    else if (json_is_integer(count) && json_integer_value(count) >= 0)
        entry->count = (uint64_t)json_integer_value(count);
    else
        return "\"count\" must be a whole number without quotes, or \"any\"";
    return NULL;
}

static const char *parse_site(const json_t *object, const char *key, const struct site **site)
{
    const json_t *frames = json_object_get(object, key), *name;
    struct list names = {0};
    size_t index;

    json_array_foreach(frames, index, name)
        if (json_is_string(name))
            list_add(&names, intern(json_string_value(name)));
    if (!names.count || names.count > SITE_NAMES || names.count != json_array_size(frames))
        return format("\"%s\" must be a list of 1 to %d names", key, SITE_NAMES);
    *site = site_from_names(names, 0, json_is_true(json_object_get(object, "loose")));
    return NULL;
}

const char *parse_identity(json_t *object, struct entry *entry)
{
    const char *problem, *kind;
    json_error_t json_error;
    json_t *test, *frames;

    if (json_unpack_ex(object, &json_error, 0, "{s:o, s:s, s:s, s:o}", "test", &test, "problem", &problem,
                       "kind", &kind, "frames", &frames) != 0)
        return format("this names no finding: %s", json_error.text);
    if (!json_is_string(test) && !json_is_null(test))
        return "\"test\" must be a string or null";
    if ((entry->problem = problem_named(problem)) == PROBLEMS)
        return format("'%s' is no problem that leaktrail knows", problem);
    if (kind_named(kind) == LT_KIND_COUNT)
        return format("'%s' is no kind; the kinds are %s", kind, kind_names());
    entry->kind = intern(kind);
    entry->test = intern(json_string_value(test));
    return parse_site(object, "frames", &entry->site);
}

static const char *parse_figure(const json_t *object, const char *key, uint64_t *figure)
{
    const json_t *value = json_object_get(object, key);

    if (value && !(json_is_integer(value) && json_integer_value(value) >= 0))
        return format("\"%s\" must be a whole number without quotes", key);
    *figure = (uint64_t)json_integer_value(value);
    return NULL;
}

/* Other keys are allowed, so that people can leave a note. */
static const char *parse_entry(json_t *object, struct entry *entry)
{
    const json_t *version = json_object_get(object, "version");
    const char *error;

    if (version && (!json_is_integer(version) || json_integer_value(version) != VERSION))
        return format("this leaktrail reads baselines of version %d only", VERSION);
    if ((error = parse_identity(object, entry)) || (error = parse_figure(object, "live", &entry->live)) ||
        (error = parse_figure(object, "ranks", &entry->ranks)) ||
        (error = parse_figure(object, "per_rank", &entry->per_rank)))
        return error;
    if (json_object_get(object, "native") && (error = parse_site(object, "native", &entry->native)))
        return error;
    if (!entry->ranks != !json_object_get(object, "per_rank"))
        return "\"per_rank\" goes with \"ranks\", which is at least 1";
    return parse_count(json_object_get(object, "count"), entry);
}

/* A merge may leave the same finding twice, perhaps with different counts. */
static void add_entry(struct list *entries, struct map *known, struct entry *entry)
{
    const uintptr_t key[] = {entry->problem, (uintptr_t)entry->kind, (uintptr_t)entry->test,
                             (uintptr_t)entry->site->text};
    void **place = map_place(known, key, sizeof key);
    struct entry *first = *place;

    if (!first) {
        list_add(entries, *place = entry);
        return;
    }
    if (!first->native)
        first->native = entry->native;
    if (entry->count > first->count || entry->live > first->live || entry->per_rank > first->per_rank)
        first->line = NULL;
    if (entry->count > first->count) {
        first->count = entry->count;
        first->ranks = entry->ranks;
    }
    if (entry->live > first->live)
        first->live = entry->live;
    if (entry->per_rank > first->per_rank)
        first->per_rank = entry->per_rank;
}

const char *read_baseline(const char *path, struct list *entries)
{
    struct list lines = {0};
    const char *error = read_lines(path, &lines);
    const struct line *line;
    struct map known = {0};

    if (error)
        return error;
    FOR_EACH(line, lines) {
        struct entry *entry = NEW(struct entry);
        json_error_t json_error;
        json_t *object;

        if (*line->text == '#' || starts_with(line->text, "//"))
            continue;
        object = json_loads(line->text, JSON_REJECT_DUPLICATES, &json_error);
        error = object ? parse_entry(object, entry) : format("this is not valid JSON: %s", json_error.text);
        json_decref(object);
        if (error)
            return format("%s:%zu: %s", path, line->number, error);
        entry->line = line->text;
        add_entry(entries, &known, entry);
    }
    return NULL;
}

static json_t *site_json(const struct site *site)
{
    json_t *frames = json_array();
    const char *name;

    FOR_EACH(name, site->names)
        json_array_append_new(frames, json_string(name));
    return frames;
}

json_t *identity_json(const struct entry *entry)
{
    return json_pack("{s:s?, s:s, s:s, s:o}", "test", entry->test, "problem", problem_names[entry->problem],
                     "kind", entry->kind, "frames", site_json(entry->site));
}

const char *json_line(json_t *object, size_t flags)
{
    char *text = json_dumps(object, flags);
    const char *line = intern(text);

    if (!text)
        out_of_memory();
    free(text);
    json_decref(object);
    return line;
}

/* Only a damaged dump has a figure that JSON cannot hold, but the file must still be readable. */
static json_t *figure_if(bool wanted, uint64_t figure)
{
    return wanted ? json_integer(figure > INT64_MAX ? INT64_MAX : (json_int_t)figure) : NULL;
}

/* The count comes after all that identifies the finding, so changing it does not move the line. */
static const char *line_for(const struct entry *entry)
{
    json_t *object = identity_json(entry);

    json_object_update_new(
        object, json_pack("{s:o*, s:o*, s:o, s:o*, s:o*, s:o*, s:i}", "native",
                          entry->native ? site_json(entry->native) : NULL, "loose",
                          entry->site->loose ? json_true() : NULL, "count",
                          entry->count == ANY_COUNT ? json_string("any") : figure_if(true, entry->count),
                          "live", figure_if(entry->live > entry->count, entry->live), "ranks",
                          figure_if(entry->ranks, entry->ranks), "per_rank",
                          figure_if(entry->ranks, entry->per_rank), "version", VERSION));
    return json_line(object, 0);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct entry *entry_for(const struct finding *finding)
{
    struct entry *entry = NEW(struct entry);

    *entry = (struct entry){finding->problem,
                            finding->kind,
                            finding->test,
                            finding->site,
                            finding->native,
                            .count = finding->count,
                            .live = finding->live,
                            .per_rank = finding->per_rank,
                            .ranks = finding->ranks.count ? finding->job_size : 0};
    return entry;
}

/* Every part of a suite has code outside its tests, such as imports, and this part may lack another's. */
static struct list untested(const struct list *entries, const struct result *result)
{
    struct map ran = tests_that_ran(result);
    const struct entry *entry;
    const struct test *test;
    bool has_names = false;
    struct list list = {0};

    FOR_EACH(test, result->tests)
        has_names |= test->name != NULL;
    FOR_EACH(entry, *entries)
        if (!was_put_to_test(entry, &ran, result) || (!entry->test && has_names))
            list_add(&list, entry);
    return list;
}

const char *write_baseline(const char *path, struct result *result, const struct list *old, bool update,
                           struct written *written)
{
    struct list kept = update ? untested(old, result) : (struct list){0}, unbounded = {0}, entries = {0},
                lines = {0};
    const struct finding *finding;
    struct map known = {0};
    struct entry *entry;
    const char *text;

    FOR_EACH(entry, *old)
        if (entry->count == ANY_COUNT)
            list_add(&unbounded, entry);
    match_in_place(&result->findings, &unbounded);
    FOR_EACH(entry, unbounded)
        add_entry(&entries, &known, entry);
    FOR_EACH(entry, kept)
        add_entry(&entries, &known, entry);
    FOR_EACH(finding, result->findings)
        if (finding->fails && finding->accepted < finding->count)
            add_entry(&entries, &known, entry_for(finding));
    FOR_EACH(finding, result->concealed)
        add_entry(&entries, &known, entry_for(finding));
    *written = (struct written){.kept = kept.count};
    FOR_EACH(entry, entries) {
        list_add(&lines, update && entry->line ? entry->line : line_for(entry));
        written->concealed += is_concealed_only(entry);
    }
    written->findings = lines.count - written->concealed;
    list_sort(&lines, by_text);
    list_add(&lines, "");
    text = join(&lines, lines.count, "\n");
    return replace_file(path, text, strlen(text), 0666);
}
