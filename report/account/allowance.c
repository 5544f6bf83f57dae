#include "account/allowance.h"

#include "base/text.h"
#include "model/cause.h"

static bool would_fail(const struct account *account, const struct finding *finding)
{
    return policy_fails(account->collector->policy, finding->problem, finding->excuse);
}

bool allowance_marker_hides(const struct account *account, const struct finding *finding,
                            const struct attempt *attempt)
{
    if (!problem_is(finding->problem, IS_HELD) || !lt_kind_in(&attempt->allowed, finding->kind))
        return false;
    if (would_fail(account, finding))
        MAP_ADD(&account->collector->used, attempt->test);
    collector_hide(account->collector, NULL,
                   (struct hidden){"the leaktrail_allow marker", .count = finding->count});
    return true;
}

/* A region in the source, however often and in whichever processes it was entered. */
struct region {
    const char *name, *reason;
    const char *mistake; /* where its list of kinds goes wrong, or NULL */
    struct lt_kind_set kinds;
};

static const struct region *region_of(const struct account *account, const struct lt_allowance_record *record)
{
    static struct map known;
    const char *kinds = dump_string(account->dump, record->kinds);
    const struct frame *frame = stack_own_frame(account_whole_stack(account, record->stack));
    const char *const key[] = {intern(format("the allowance for %s%s", *kinds ? kinds : "every kind",
                                             frame ? format(" at %s", frame_place(frame)) : "")),
                               intern(dump_string(account->dump, record->reason))};
    struct region *region = MAP_OBJECT(&known, key, struct region);

    if (!region->name) {
        *region = (struct region){.name = key[0], .reason = *key[1] ? key[1] : NULL};
        region->mistake = lt_kinds_parse(&region->kinds, *kinds ? kinds : "*");
    }
    return region;
}

static bool is_hidden_at(const struct account *account, const struct finding *finding, lt_ref stack)
{
    const struct dump *dump = account->dump;

    for (const struct lt_allowance_record *record = dump_record(dump, dump_context(dump, stack).allowance);
         record; record = dump_record(dump, record->outer)) {
        const struct region *region = region_of(account, record);

        if (region->mistake || !lt_kind_in(&region->kinds, finding->kind))
            continue;
        MAP_ADD(&account->collector->used, region);
        collector_hide(account->collector, region,
                       (struct hidden){region->name, region->reason, finding->count, .is_allowance = true});
        return true;
    }
    return false;
}

/* To leak something on purpose is not to mean that it is released twice later. */
bool allowance_region_hides(const struct account *account, const struct finding *finding, lt_ref acquired)
{
    if (!would_fail(account, finding) || finding->problem == OVER_LIMIT || finding->problem == NOT_REPEATABLE)
        return false;
    return is_hidden_at(account, finding, finding->wrong_call) ||
           (!problem_is(finding->problem, IS_WRONG_RELEASE) && is_hidden_at(account, finding, acquired));
}

static void check_regions(const struct account *account, struct map *seen)
{
    const struct collector *collector = account->collector;

    FOR_EACH(const struct lt_allowance_record *, record, account->dump->records[LT_ALLOWANCE]) {
        /* A forked child's copy of a region has no stack. */
        const struct region *region = record->stack ? region_of(account, record) : NULL;

        if (!region || !MAP_ADD(seen, region))
            continue;
        if (region->mistake)
            remark_add(&collector->result->warnings,
                       format("%s allows nothing, since '%.*s' is no kind", region->name,
                              (int)strcspn(region->mistake, ", "), region->mistake),
                       "Give it the kinds that `leaktrail --version` lists, with commas between them.");
        else if (collector->policy->lists_unused && !MAP_GET(&collector->used, region))
            remark_add(&collector->result->unused, format("%s matched nothing", region->name), UNUSED_REMEDY);
    }
}

/* A marker on a class or a module is on its fixtures too, and they need not leak. */
static void check_markers(const struct account *account, struct map *seen)
{
    FOR_EACH(const struct lt_scope_record *, scope, account->dump->records[LT_SCOPE]) {
        const struct test *test = process_attempt(account->process, dump_ref(account->dump, scope))->test;

        if (scope->allowed && !test->is_fixture && !test->only_skipped &&
            !MAP_GET(&account->collector->used, test) && MAP_ADD(seen, test))
            remark_add(&account->collector->result->unused,
                       format("the leaktrail_allow marker on %s matched nothing", test->name), UNUSED_REMEDY);
    }
}

void allowances_check(const struct list *accounts)
{
    struct map seen = {0};

    FOR_EACH(const struct account *, account, *accounts) {
        check_regions(account, &seen);
        if (account->collector->policy->lists_unused)
            check_markers(account, &seen);
    }
}
