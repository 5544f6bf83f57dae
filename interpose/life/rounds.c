#include "life/rounds.h"

#include "core/index.h"
#include "core/ledger.h"
#include "core/options.h"
#include "core/text.h"
#include "scan/holding.h"

enum {
    /* Measuring takes longer with each round, so of very many rounds only so many are measured in each
     * doubling. */
    MEASURED_IN_DOUBLING = 128,
    HOLDERS_ROUND = LT_WARM_UP_ROUNDS + 2, /* where the program decides which round is the last */
    NOTABLE_BYTES = 16 * 1024,
};

_Static_assert(LT_WARM_UP_ROUNDS + LT_MAX_REPEAT < MEASURED_IN_DOUBLING, "--repeat has every round measured");

static _Thread_local lt_ref last_name;
static char failure[200]; /* only GoogleTest's thread writes a text here */

static unsigned last_round(void)
{
    return LT_WARM_UP_ROUNDS + lt_options.repeat;
}

void lt_round_begin(struct lt_scope *scope, bool is_automatic)
{
    struct lt_series *series = scope->series = lt_series_named(scope->record->name);

    if (!series)
        return;
    /* Tests that overlap, as in threads that share a name, are no rounds. */
    series->is_over |= series->is_running;
    series->is_running = is_automatic;
    if (series->rounds++ == 0) {
        series->first_scope = scope->ref;
        series->is_automatic = is_automatic;
    } else if (!series->is_over && (series->is_automatic || series->rounds == 2)) {
        lt_series_mark_balance(series); /* in a C program, other tests may have run since its last round */
    }
}

void lt_round_record(const struct lt_scope *scope, uint32_t flags, const char *reason)
{
    unsigned round = scope->series->rounds;

    if (!(flags & LT_ROUND_FAILED) &&
        (round == last_round() || (round == HOLDERS_ROUND && !scope->record->is_added)) &&
        round > LT_WARM_UP_ROUNDS)
        lt_holdings_search(scope->series, scope->ref);
    lt_series_record_round(scope->series, scope->ref, flags, reason);
    if (scope->series->is_over || round == last_round())
        lt_series_drop_balance(scope->series);
}

static bool is_measured(unsigned round)
{
    unsigned step = 1;

    while (round / step >= MEASURED_IN_DOUBLING)
        step *= 2;
    return round >= LT_WARM_UP_ROUNDS && round % step == 0;
}

void lt_round_end(struct lt_scope *scope, enum lt_outcome outcome)
{
    struct lt_series *series = scope->series;
    bool has_passed = outcome == LT_PASSED || outcome == LT_OUTCOME_UNKNOWN;

    if (!series || !series->is_automatic)
        return;
    last_name = series->name;
    series->is_running = false;
    if (scope->ref == series->first_scope) {
        series->has_passed = has_passed;
        series->is_over |= !has_passed;
    } else if (!has_passed && series->has_passed) {
        series->has_passed = false;
        lt_round_record(scope, LT_ROUND_FAILED,
                        outcome == LT_SKIPPED ? "it was skipped"
                        : *failure            ? failure
                                              : NULL);
    } else if (!series->is_over && is_measured(series->rounds)) {
        lt_levels_count(series);
        lt_round_record(scope, 0, NULL);
    }
    lt_series_drop_balance(series);
    *failure = '\0';
}

void lt_round_note_failure(const char *text)
{
    if (*failure)
        return;
    lt_format(failure, sizeof failure, "%s", text);
    for (char *end; (end = strchr(failure, '\n'));)
        *end = end[1] ? ' ' : '\0';
}

bool lt_round_is_wanted(void)
{
    if (!lt_options.repeat || !last_name || !lt_enter_locked())
        return false;
    const struct lt_series *series = lt_series_named(last_name);
    bool is_wanted = series && series->rounds && !series->is_over && series->rounds < last_round();
    lt_leave_locked();
    return is_wanted;
}

static void add_kept(const struct lt_record *record, void *by_scope)
{
    const struct lt_heap_total_record *total = (const void *)record;
    const struct lt_handle_record *handle = (const void *)record;
    struct lt_kept_record share = {0}, *kept;

    if (record->type == LT_HEAP_TOTAL && (int64_t)total->live.count > 0)
        share = (struct lt_kept_record){.bytes = total->live.bytes, .scope = total->scope};
    else if (record->type == LT_HANDLE && handle->state == LT_LIVE && handle->flags & LT_ARENA)
        share = (struct lt_kept_record){.bytes = handle->bytes, .scope = handle->acquired.scope};
    if (!share.scope)
        return;
    if ((kept = (struct lt_kept_record *)lt_index_get(by_scope, share.scope)))
        kept->bytes += share.bytes;
    else if (share.bytes >= NOTABLE_BYTES)
        lt_index_put(by_scope, share.scope,
                     (uintptr_t)lt_ledger_append(LT_KEPT_MEMORY, &share, sizeof share, NULL));
}

void lt_tests_are_over(void)
{
    static struct lt_index by_scope;

    if (!lt_enter_locked())
        return;
    lt_index_clear(&by_scope);
    lt_ledger_visit(add_kept, &by_scope);
    lt_leave_locked();
}
