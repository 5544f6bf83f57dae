#include "base/files.h"
#include "base/text.h"
#include "baseline/baseline.h"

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
    const char *error;

    if ((error = identity_parse(object, &entry->id)) ||
        (error = parse_figure(object, "live", &entry->live)) ||
        (error = parse_figure(object, "ranks", &entry->ranks)) ||
        (error = parse_figure(object, "per_rank", &entry->per_rank)))
        return error;
    if (json_object_get(object, "native") && (error = site_parse(object, "native", &entry->native)))
        return error;
    if (!entry->ranks != !json_object_get(object, "per_rank"))
        return "\"per_rank\" goes with \"ranks\", which is at least 1";
    return parse_count(json_object_get(object, "count"), entry);
}

/* A merge may leave the same finding twice, perhaps with different counts. */
void entries_add(struct list *entries, struct map *known, const struct entry *entry)
{
    const uintptr_t key[] = {entry->id.problem, entry->id.kind, (uintptr_t)entry->id.test,
                             (uintptr_t)entry->id.site->text};
    void **place = MAP_PLACE(known, key);
    struct entry *first = *place;

    if (!first) {
        list_add(entries, *place = COPY(*entry));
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
    first->live = MAX(first->live, entry->live);
    first->per_rank = MAX(first->per_rank, entry->per_rank);
}

static const char *check_version(const json_t *object)
{
    const json_t *version = json_object_get(object, "version");

    if (version && (json_integer_value(version) < 1 || json_integer_value(version) > BASELINE_VERSION))
        return format("this leaktrail reads baselines up to version %d", BASELINE_VERSION);
    return NULL;
}

const char *baseline_read(const char *path, struct list *entries, struct sight *sight)
{
    struct list lines = {0};
    const char *error = file_read_lines(path, &lines);
    struct map known = {0};

    if (error)
        return error;
    FOR_EACH(const struct line *, line, lines) {
        struct entry entry = {.line = line->text};
        json_error_t json_error;

        if (*line->text == '#' || text_starts(line->text, "//"))
            continue;
        json_t *object = json_loads(line->text, JSON_REJECT_DUPLICATES, &json_error);
        bool is_head = json_object_get(object, "kinds") && !json_object_get(object, "frames");
        error = object ? check_version(object) : format("this is not valid JSON: %s", json_error.text);
        if (!error)
            error = is_head ? sight_parse(object, sight) : parse_entry(object, &entry);
        json_decref(object);
        if (error)
            return format("%s:%zu: %s", path, line->number, error);
        if (!is_head)
            entries_add(entries, &known, &entry);
    }
    if (!sight->is_limited)
        *sight = sight_of_version_1();
    return NULL;
}
