#include "lineage/tests.h"

#include "base/text.h"
#include "model/ranks.h"

static struct test *test_named(const struct test_table *table, const char *name)
{
    return MAP_OBJECT(&table->result->tests_by_name, name, struct test);
}

struct attempt *tests_attempt(struct test_table *table, const struct dump *dump, const char *name,
                              uint64_t repeat, uint64_t time)
{
    uint64_t began = dump->header->wall_clock + (time - dump->header->started);
    const uint64_t key[] = {dump->header->run, (uintptr_t)name, repeat};
    struct attempt *attempt = MAP_OBJECT(&table->attempts, key, struct attempt);
    struct test *test = test_named(table, name);

    if (!attempt->test) {
        attempt->test = test;

        test->name = name;
        if (test->runs++ == 0)
            list_add(&table->result->tests, test);
    }
    if (!test->began || began < test->began)
        test->began = began;
    return attempt;
}

void tests_add_scopes(struct test_table *table, struct process *process)
{
    const struct dump *dump = process->dump;
    struct map repeats = {0};

    FOR_EACH(const struct lt_scope_record *, scope, dump->records[LT_SCOPE]) {
        const char *name = intern(dump_string(dump, scope->name));
        uint64_t *repeat = MAP_OBJECT(&repeats, name, uint64_t);
        struct test *test = test_named(table, name);
        bool is_added = scope->is_added && test->runs;
        struct attempt *attempt = is_added ? COPY((struct attempt){test, .is_added = true})
                                           : tests_attempt(table, dump, name, (*repeat)++, scope->began);
        lt_ref ref = dump_ref(dump, scope);

        *MAP_PLACE(&process->attempt_by_scope, ref) = attempt;
        ranks_add(&attempt->ranks, dump_place(dump)->rank);
        if (scope->allowed)
            lt_kinds_parse(&attempt->allowed, dump_string(dump, scope->allowed));
        if (is_added)
            continue;
        test->is_fixture = scope->type == LT_FIXTURE;
        test->only_skipped = scope->outcome == LT_SKIPPED && (test->runs == 1 || test->only_skipped);
        if (test->outcome != LT_FAILED)
            test->outcome = scope->outcome;
        process->has_scopes = true;
    }
    FOR_EACH(const struct lt_scope_usage_record *, usage, dump->records[LT_SCOPE_USAGE])
        test_named(table, process_attempt(process, usage->scope)->test->name)->usage = usage->after;
    FOR_EACH(const struct lt_tally_record *, tally, dump->records[LT_TALLY])
        if (lt_kind_in(&dump->header->kinds, tally->kind) &&
            !process_attempt(process, tally->scope)->is_added)
            test_named(table, process_attempt(process, tally->scope)->test->name)->acquired[tally->kind] +=
                tally->count;
}
