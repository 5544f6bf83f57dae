#include "record/series.h"

#include "core/guard.h"
#include "core/ledger.h"
#include "core/options.h"

/* The record may have been released and used again, which its serial shows. */
struct lt_series_handle {
    const struct lt_handle_record *record;
    uint64_t serial;
    struct lt_series_handle *next;
};

static struct lt_series *by_name;

struct lt_balance lt_balance;
atomic_uint lt_balance_users;

struct lt_series *lt_series_named(lt_ref name)
{
    struct lt_series *series;

    HASH_FIND(hh, by_name, &name, sizeof name, series);
    if (!series && (series = lt_alloc(sizeof *series))) {
        series->name = name;
        HASH_ADD(hh, by_name, name, sizeof name, series);
    }
    return series;
}

void lt_series_restart(struct lt_series *series)
{
    struct lt_level *level = series->levels, *next;

    lt_series_drop_balance(series);
    HASH_CLEAR(hh, series->levels);
    for (; level; level = next) {
        next = level->hh.next;
        lt_free(level, sizeof *level);
    }
    while (series->sites)
        lt_series_add_site(NULL, series->sites);
    for (struct lt_series_handle *handle; (handle = series->handles); lt_free(handle, sizeof *handle))
        series->handles = handle->next;
    *series = (struct lt_series){series->name, .hh = series->hh};
}

void lt_series_add_site(struct lt_series *series, struct lt_series_site *site)
{
    if (site->series)
        DL_DELETE(site->series->sites, site);
    site->series = series;
    if (series)
        DL_APPEND(series->sites, site);
}

void lt_series_add_handle(struct lt_series *series, const struct lt_handle_record *record)
{
    struct lt_series_handle *handle = series && !series->is_over ? lt_alloc(sizeof *handle) : NULL;

    if (handle) {
        *handle = (struct lt_series_handle){record, record->serial, series->handles};
        series->handles = handle;
    }
}

struct lt_level lt_share_of_total(const struct lt_heap_total_record *total)
{
    return (struct lt_level){{total->stack, total->owner, .kind = LT_HEAP},
                             total->call,
                             (int64_t)total->live.count,
                             .bytes = (int64_t)total->live.bytes};
}

struct lt_level lt_share_of_handle(const struct lt_handle_record *record)
{
    bool is_counted = record->flags & LT_COUNTED;

    return (struct lt_level){{record->acquired.stack, record->owner, .kind = record->kind},
                             record->acquired.call,
                             is_counted ? (int64_t)record->bytes : 1,
                             is_counted ? 0 : (int64_t)record->bytes,
                             .example = record->id};
}

/* A task or an executor that was abandoned is gone, though its record stays live to be reported. A
 * file is judged when the run ends. */
bool lt_handle_counts(const struct lt_handle_record *record)
{
    return !(record->flags & LT_ARENA) && record->kind != LT_FILE &&
           !(lt_kind_family(record->kind) == LT_FAMILY_PYTHON && record->flags & LT_IN_EVENT);
}

struct lt_level *lt_level_of(const struct lt_series *series, const struct lt_source *source)
{
    struct lt_level *level;

    HASH_FIND(hh, series->levels, source, sizeof *source, level);
    return level;
}

void lt_levels_add(struct lt_series *series, struct lt_level share)
{
    struct lt_level *level = lt_level_of(series, &share.source);

    if (!level) {
        if (!(level = lt_alloc(sizeof *level)))
            return;
        *level = (struct lt_level){share.source, .call = share.call, .is_recycled = share.is_recycled,
                                   .is_leaf = share.is_leaf};
        HASH_ADD(hh, series->levels, source, sizeof level->source, level);
    }
    level->count += share.count;
    level->bytes += share.bytes;
    if (!level->example)
        level->example = share.example;
}

static struct lt_series_balance present_balance(void)
{
    return (struct lt_series_balance){lt_balance.heap_blocks, lt_balance.heap_bytes,
                                      lt_balance.python_blocks};
}

void lt_levels_count(struct lt_series *series)
{
    const struct lt_series_site *site;

    series->balance = present_balance();

    for (struct lt_level *level = series->levels; level; level = level->hh.next) {
        level->count = level->bytes = 0;
        level->example = 0;
    }
    DL_FOREACH(series->sites, site)
        if (site->total->live.count)
            lt_levels_add(series, lt_share_of_total(site->total));
    for (const struct lt_series_handle *handle = series->handles; handle; handle = handle->next)
        if (handle->record->state == LT_LIVE && handle->record->serial == handle->serial &&
            lt_handle_counts(handle->record))
            lt_levels_add(series, lt_share_of_handle(handle->record));
}

static enum lt_sort sort_of(const struct lt_level *level)
{
    return level->source.flags & LT_CHANGE_OF_PYTHON ? LT_SORT_PYTHON
           : level->source.kind == LT_HEAP           ? LT_SORT_HEAP
                                                     : LT_SORT_OTHER;
}

/* A round may only have put its own blocks in the place of older ones, as in a full cache or a dictionary
 * that is rebuilt. The process then has exactly as many as before. Any other balance, even a fall, tells
 * nothing. */
static bool has_only_replaced(const struct lt_series *series, const struct lt_level *level)
{
    const struct lt_series_balance *now = &series->balance, *before = &series->balance_before;

    if (sort_of(level) == LT_SORT_HEAP)
        return now->heap_bytes == before->heap_bytes && now->heap_blocks == before->heap_blocks;
    /* The first round with stacks moves everything to new levels. And a block that one round gained by chance
     * may be freed in the next, and cancel a leak of one. */
    if ((level->source.stack && !series->had_python_stacks) ||
        (!series->was_balanced &&
         (series->python_gain < 0 || series->python_gain >= (int64_t)series->rounds - LT_WARM_UP_ROUNDS)))
        return false;
    /* But one object may have become larger. The size of a container varies with what is counted behind it.
     */
    return sort_of(level) == LT_SORT_PYTHON && now->python_blocks == before->python_blocks &&
           (level->count != level->count_before ||
            (now->heap_bytes <= before->heap_bytes && !level->is_leaf));
}

/* A block that realloc() enlarges each time adds bytes alone. */
bool lt_level_has_risen(const struct lt_series *series, const struct lt_level *level)
{
    return (level->count > level->count_before ||
            (level->count == level->count_before && level->bytes > level->bytes_before)) &&
           !series->has_stopped[sort_of(level)] && !has_only_replaced(series, level);
}

unsigned lt_levels_risen(const struct lt_series *series)
{
    unsigned sorts = 0;

    for (const struct lt_level *level = series->levels; level; level = level->hh.next)
        sorts |= (unsigned)lt_level_has_risen(series, level) << sort_of(level);
    return sorts;
}

void lt_series_mark_balance(struct lt_series *series)
{
    lt_balance_users += !series->uses_balance;
    series->uses_balance = true;
    series->balance_before = present_balance();
}

void lt_series_drop_balance(struct lt_series *series)
{
    lt_balance_users -= series->uses_balance;
    series->uses_balance = false;
}

void lt_series_record_round(struct lt_series *series, lt_ref scope, uint32_t flags, const char *reason)
{
    bool counts = series->rounds > LT_WARM_UP_ROUNDS;
    struct lt_round_record round = {.scope = scope,
                                    .number = series->rounds,
                                    .asked = lt_options.repeat,
                                    .flags = flags,

                                    .reason = reason ? lt_ledger_string(reason) : 0};

    unsigned risen = lt_levels_risen(series);

    if (counts && !(flags & LT_ROUND_FAILED) && !risen)
        round.flags |= LT_ROUND_SETTLED;
    series->is_over = round.flags & (LT_ROUND_SETTLED | LT_ROUND_FAILED | LT_ROUND_DECLINED);

    for (struct lt_level *level = series->levels; level; level = level->hh.next) {
        struct lt_change_record change = {.source = level->source,
                                          .count = level->count - level->count_before,
                                          .bytes = level->bytes - level->bytes_before,
                                          .scope = scope,
                                          .call = level->call};

        if (counts && !series->is_over && risen >> sort_of(level) & 1 && (change.count || change.bytes))
            lt_ledger_append(LT_CHANGE, &change, sizeof change, NULL);

        level->count_before = level->count;
        level->bytes_before = level->bytes;
    }
    for (const struct lt_level *level = series->levels; level; level = level->hh.next)
        series->had_python_stacks |= sort_of(level) == LT_SORT_PYTHON && level->source.stack;
    for (unsigned sort = 0; sort < LT_SORTS; sort++)
        series->has_stopped[sort] = counts && !(risen >> sort & 1);
    int64_t gain = counts ? series->balance.python_blocks - series->balance_before.python_blocks : 0;
    series->was_balanced = !gain;
    series->python_gain += gain;
    series->balance_before = series->balance;
    lt_ledger_append(LT_ROUND, &round, sizeof round, NULL);
}

void lt_series_after_fork(void)
{
    by_name = NULL;
    lt_balance_users = 0;
}
