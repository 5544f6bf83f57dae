/* Python and C++ free much at shutdown, so the exit scan does not tell how much the tests kept. A runner that
 * knows its last test has that recorded. */
#include "account/kept.h"

static void raise_to(const struct account *account, lt_ref scope, uint64_t bytes)
{
    const char *name = account_test(account, scope);
    struct test *test = MAP_GET(&account->collector->result->tests_by_name, name);

    test->kept_bytes = MAX(test->kept_bytes, MIN(bytes, (uint64_t)INT64_MAX));
}

void kept_measure(const struct account *account)
{
    struct map by_scope = {0};

    account->collector->result->was_repeated |= account->dump->header->flags & LT_REPEATING;
    FOR_EACH(const struct lt_kept_record *, kept, account->dump->records[LT_KEPT_MEMORY])
        raise_to(account, kept->scope, kept->bytes);
    FOR_EACH(const struct lt_heap_total_record *, total, account->dump->records[LT_HEAP_TOTAL])
        if (total->scope && total->reachable.bytes)
            raise_to(account, total->scope,
                     *MAP_OBJECT(&by_scope, total->scope, uint64_t) += total->reachable.bytes);
}
