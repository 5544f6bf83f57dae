#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "baseline/baseline.h"

/* Only a damaged dump has a figure that JSON cannot hold, but the file must still be readable. */
static json_t *figure_if(bool wanted, uint64_t figure)
{
    return wanted ? json_integer(figure > INT64_MAX ? INT64_MAX : (json_int_t)figure) : NULL;
}

/* The count comes after all that identifies the finding, so changing it does not move the line. */
static const char *line_for(const struct entry *entry)
{
    json_t *object = identity_json(entry->id);

    json_object_update_new(
        object, json_pack("{s:o*, s:o*, s:o, s:o*, s:o*, s:o*, s:i}", "native",
                          entry->native ? texts_to_json(&entry->native->names) : NULL, "loose",
                          entry->id.site->loose ? json_true() : NULL, "count",
                          entry->count == ANY_COUNT ? json_string("any") : figure_if(true, entry->count),
                          "live", figure_if(entry->live > entry->count, entry->live), "ranks",
                          figure_if(entry->ranks, entry->ranks), "per_rank",
                          figure_if(entry->ranks, entry->per_rank), "version", ENTRY_VERSION));
    return json_line(object, 0);
}

static const struct entry *entry_for(const struct finding *finding)
{
    return COPY((struct entry){identity_of(finding), finding->native, .count = finding->count,
                               .live = finding->live, .per_rank = finding->per_rank,
                               .ranks = finding->ranks.count ? finding->job_size : 0});
}

/* Entries outside every named test are kept too. Each shard of a suite has such code, as in its imports, and
 * this shard may lack another's. */
static struct list untested(const struct list *entries, const struct result *result)
{
    bool has_names = false;
    struct list list = {0};

    FOR_EACH(const struct test *, test, result->tests)
        has_names |= test->name != NULL;
    FOR_EACH(const struct entry *, entry, *entries)
        if (!entry_was_tested(entry, result) || (!entry->id.test && has_names))
            list_add(&list, entry);
    return list;
}

const char *baseline_write(const char *path, const struct result *result, const struct list *old,
                           const struct sight *old_sight, bool update, struct written *written)
{
    struct list kept = update ? untested(old, result) : (struct list){0}, unbounded = {0}, entries = {0},
                lines = {0}, findings;
    struct map known = {0};

    FOR_EACH(const struct entry *, entry, *old)
        if (entry->count == ANY_COUNT)
            list_add(&unbounded, entry);
    findings = baseline_accept(&result->findings, &unbounded);
    FOR_EACH(const struct entry *, entry, unbounded)
        entries_add(&entries, &known, entry);
    FOR_EACH(const struct entry *, entry, kept)
        entries_add(&entries, &known, entry);
    FOR_EACH(const struct finding *, finding, findings)
        if (finding->fails && finding->accepted < finding->count)
            entries_add(&entries, &known, entry_for(finding));
    FOR_EACH(const struct finding *, finding, result->unfreed)
        entries_add(&entries, &known, entry_for(finding));
    *written = (struct written){.kept = kept.count};
    FOR_EACH(const struct entry *, entry, entries) {
        list_add(&lines, update && entry->line ? entry->line : line_for(entry));
        written->unfreed += entry_is_unfreed_only(entry);
    }
    written->findings = lines.count - written->unfreed;
    texts_sort(&lines);
    list_add(&lines, "");
    const char *text =
        format("%s\n%s", sight_line(update ? old_sight : &(struct sight){0}), text_join(&lines, "\n"));
    return file_replace(path, text, strlen(text), 0666);
}
