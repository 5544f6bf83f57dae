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
                          figure_if(entry->ranks, entry->per_rank), "version", BASELINE_VERSION));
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

    const struct entry *entry;
    const struct test *test;
    bool has_names = false;
    struct list list = {0};

    FOR_EACH(test, result->tests)
        has_names |= test->name != NULL;
    FOR_EACH(entry, *entries)
        if (!was_put_to_test(entry, result) || (!entry->id.test && has_names))
            list_add(&list, entry);
    return list;
}

const char *write_baseline(const char *path, const struct result *result, const struct list *old, bool update,
                           struct written *written)
{
    struct list kept = update ? untested(old, result) : (struct list){0}, unbounded = {0}, entries = {0},
                lines = {0}, findings;
    const struct finding *finding;
    struct map known = {0};
    const struct entry *entry;
    const char *text;

    FOR_EACH(entry, *old)
        if (entry->count == ANY_COUNT)
            list_add(&unbounded, entry);
    findings = baseline_accept(&result->findings, &unbounded);
    FOR_EACH(entry, unbounded)
        add_entry(&entries, &known, entry);
    FOR_EACH(entry, kept)
        add_entry(&entries, &known, entry);
    FOR_EACH(finding, findings)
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
    sort_texts(&lines);
    list_add(&lines, "");
    text = join(&lines, lines.count, "\n");
    return replace_file(path, text, strlen(text), 0666);
}
