#include "account/rounds.h"

/* A Python test that its runner runs twice has two series, and the numbers then begin again. */
struct list series_of(const struct account *account)
{
    struct map latest = {0}, by_scope = {0};
    struct list all = {0};

    FOR_EACH(const struct lt_round_record *, record, account->dump->records[LT_ROUND]) {
        const struct test *test = process_attempt(account->process, record->scope)->test;
        struct series **series = (struct series **)MAP_PLACE(&latest, test);

        if (!*series || record->number <= (*series)->last->number)
            list_add(&all, *series = NEW(struct series));
        uint32_t before = (*series)->last ? (*series)->last->number : 0;
        (*series)->last = record;
        if (record->flags & (LT_ROUND_FAILED | LT_ROUND_DECLINED))
            (*series)->failure = record;
        else if (record->number > LT_WARM_UP_ROUNDS)
            list_add(&(*series)->counted, *MAP_PLACE(&by_scope, record->scope) =
                                              COPY((struct round){record, .span = record->number - before}));
    }
    FOR_EACH(const struct lt_change_record *, change, account->dump->records[LT_CHANGE]) {
        struct round *round = MAP_GET(&by_scope, change->scope);

        if (round)
            list_add(&round->changes, change);
    }
    return all;
}

/* One rise is also what a vector shows when it doubles, so it is enough only if the user asked for no more.
 */
bool series_is_complete(const struct series *series)
{
    return !series->failure && (series->last->flags & LT_ROUND_SETTLED ||
                                series->counted.count >= (series->last->asked == 1 ? 1 : 2));
}
