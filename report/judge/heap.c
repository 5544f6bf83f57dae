/* Findings from the memory scan. */
#include "base/text.h"
#include "judge/charge.h"
#include "judge/inner.h"
#include "judge/site.h"

static uint64_t *sum_for(struct map *sums, lt_ref scope, uint64_t what)
{
    const uint64_t key[] = {scope, what};

    return map_object(sums, key, sizeof key, sizeof(uint64_t));
}

static uint64_t *sum_for_caller(struct map *sums, const struct dump *dump,
                                const struct lt_heap_total_record *total)
{
    const uint64_t *frames;

    return sum_for(sums, total->scope, dump_frames(dump, total->stack, &frames) ? frames[0] : 0);
}

static uint64_t *sum_for_site(struct map *sums, const struct account *account,
                              const struct lt_heap_total_record *total)
{
    return sum_for(sums, total->scope, (uintptr_t)site_of(account_stack(account, total->stack), "")->text);
}

/* Stale pointers decide by chance which of a site's blocks count as lost, but not how many were never freed.
 * Only stacks that begin like a lost one are named for this. */
static struct map count_live(const struct account *account)
{
    const struct lt_heap_total_record *total;
    struct map losing = {0}, live = {0};

    FOR_EACH(total, account->dump->records[LT_HEAP_TOTAL])
        if (total->lost.count && !is_inner(account->dump, total->owner, total->stack))
            *sum_for_caller(&losing, account->dump, total) = true;
    FOR_EACH(total, account->dump->records[LT_HEAP_TOTAL])
        if (losing.entries && total->live.count && *sum_for_caller(&losing, account->dump, total) &&
            !is_inner(account->dump, total->owner, total->stack))
            *sum_for_site(&live, account, total) += total->live.count;
    return live;
}

void charge_heap(const struct account *account)
{
    struct map live = count_live(account);
    const struct lt_heap_total_record *total;

    FOR_EACH(total, account->dump->records[LT_HEAP_TOTAL]) {
        const struct lt_moment acquired = {.stack = total->stack, .scope = total->scope, .call = total->call};
        bool retained = total->reachable.count && notes_retained_memory(account, total->scope);
        const char *detail;

        if ((!total->lost.count && !retained) || is_inner(account->dump, total->owner, total->stack))
            continue;
        detail = format("allocated by %s", total->call ? dump_string(account->dump, total->call) : "malloc");
        if (total->lost.count) {
            uint64_t *unclaimed = sum_for_site(&live, account, total);
            struct finding leak = {LEAK, .detail = detail, .count = total->lost.count,
                                   .bytes = total->lost.bytes + total->behind.bytes, .live = *unclaimed};

            *unclaimed = 0;
            submit(account, &leak, LT_HEAP, &acquired,
                   total->behind.count ? format(", with %s that only it points to",
                                                counted(total->behind.count, "more block"))
                                       : "");
        }
        if (retained) {
            struct finding note = {RETAINED, .detail = detail, .count = total->reachable.count,
                                   .bytes = total->reachable.bytes};

            submit(account, &note, LT_HEAP, &acquired, ", still reachable at exit");
        }
    }
}
