/* Releases are not followed. Each kind has an allowance of what may be acquired before any test could be over
 * its limit, and only when that is spent are the tests' holdings added up. */
#include "record/limits.h"

#include "core/ledger.h"
#include "record/handle.h"
#include "record/largest.h"

enum {
    /* Adding up takes long, so a peak may be missed by one part in so many. */
    PRECISION = 256
};

struct limited {
    struct lt_scope *scope;
    struct lt_limits limits;
    struct lt_peak_record *peaks[LT_MAX_LIMITS];
    struct limited *next;
};

static struct limited *all_limited;
static struct {
    _Atomic int64_t count, bytes;
} allowances[LT_KIND_COUNT];

atomic_bool lt_limits_on;

void lt_limits_end(const struct lt_scope *scope)
{
    struct limited *limited;

    LL_SEARCH_SCALAR(all_limited, limited, scope, scope);
    if (limited) {
        LL_DELETE(all_limited, limited);
        lt_free(limited, sizeof *limited);
    }
    lt_limits_on = all_limited != NULL;
}

void lt_limits_set(struct lt_scope *scope, const struct lt_limits *limits)
{
    struct limited *limited;

    lt_limits_end(scope);
    if (!limits->count || !(limited = lt_alloc(sizeof *limited)))
        return;
    if (!scope->series)
        scope->series = lt_series_named(scope->ref ? scope->record->name : 0);
    *limited = (struct limited){scope, *limits, .next = all_limited};
    all_limited = limited;
    for (unsigned i = 0; i < limits->count; i++)
        allowances[limits->of[i].kind].count = -1;
    lt_limits_on = true;
}

static uint64_t take_share(const struct lt_limit *limit, lt_ref scope, struct lt_level share, bool lists)
{
    if (lists)
        lt_largest_add((struct lt_holder){(uint64_t)share.count, (uint64_t)share.bytes, share.source.stack,
                                          scope, share.call, share.source.kind});
    return (uint64_t)(limit->is_bytes ? share.bytes : share.count);
}

/* Python's small objects lie in its arenas, which therefore count as heap. */
static uint64_t held_by(const struct lt_scope *scope, const struct lt_limit *limit, bool lists)
{
    const struct lt_series_site *site;
    const struct lt_handle *handle;
    uint64_t held = 0;

    DL_FOREACH(limit->kind == LT_HEAP && scope->series ? scope->series->sites : NULL, site)
        if (site->total->scope == scope->ref && (int64_t)site->total->live.count > 0)
            held += take_share(limit, scope->ref, lt_share_of_total(site->total), lists);
    DL_FOREACH(scope->handles, handle)
        if ((handle->record->flags & LT_ARENA ? LT_HEAP : handle->record->kind) == limit->kind)
            held += take_share(limit, scope->ref, lt_share_of_handle(handle->record), lists);
    return held;
}

/* Returns how much more may be acquired before the next look. */
static int64_t check(const struct lt_scope *scope, const struct lt_limit *limit, struct lt_peak_record **peak)
{
    uint64_t held = held_by(scope, limit, false), highest = *peak ? (*peak)->peak : limit->value;

    if (held > highest) {
        struct lt_peak_record blank = {
            .limit = limit->value, .scope = scope->ref, .kind = limit->kind, .is_bytes = limit->is_bytes};

        if (!*peak)
            *peak = lt_ledger_append(LT_PEAK, &blank, sizeof blank, NULL);
        (*peak)->peak = highest = held_by(scope, limit, true);
        lt_largest_take((*peak)->sites, LT_COUNT((*peak)->sites));
    }
    uint64_t room = highest > held ? highest - held : 0,
             step = *peak || limit->is_bytes ? held / PRECISION : 0;
    return (int64_t)(room > step ? room : step);
}

void lt_limits_spend(enum lt_kind kind, uint64_t bytes)
{
    int64_t count_left = INT64_MAX, bytes_left = INT64_MAX;

    if (atomic_fetch_sub(&allowances[kind].count, 1) > 0 &&
        atomic_fetch_sub(&allowances[kind].bytes, (int64_t)bytes) >= (int64_t)bytes)
        return;
    lt_lock();
    for (struct limited *limited = all_limited; limited; limited = limited->next) {
        for (unsigned i = 0; i < limited->limits.count; i++) {
            const struct lt_limit *limit = &limited->limits.of[i];
            int64_t *left = limit->is_bytes ? &bytes_left : &count_left;
            int64_t room = limit->kind == kind ? check(limited->scope, limit, &limited->peaks[i]) : INT64_MAX;

            *left = room < *left ? room : *left;
        }
    }
    allowances[kind].count = count_left;
    allowances[kind].bytes = bytes_left;
    lt_unlock();
}

void lt_limits_after_fork(void)
{
    all_limited = NULL;
    lt_limits_on = false;
}
