/* Findings from the memory scan. */
#include "account/candidate.h"
#include "account/inner.h"
#include "account/unfreed.h"
#include "base/text.h"
#include "rules/rules.h"

static void charge_lost(const struct account *account, const struct lt_heap_total_record *total,
                        const struct lt_moment *acquired, struct target target)
{
    struct finding leak = {LEAK, LT_HEAP, .count = total->lost.count,
                           .bytes = total->lost.bytes + total->behind.bytes};
    const char *behind = total->behind.count ? format(", with %s that only it points to",
                                                      text_counted(total->behind.count, "more block"))
                                             : "";
    const struct finding *finding = candidate_submit(account, &leak, target, acquired, behind);

    if (finding && finding->fails)
        list_add(&account->collector->losses, COPY((struct loss){account, total}));
}

void rule_heap(const struct account *account)
{
    if (!account_judges_heap(account))
        return;
    FOR_EACH(const struct lt_heap_total_record *, total, account->dump->records[LT_HEAP_TOTAL]) {
        const struct lt_moment acquired = {.stack = total->stack, .scope = total->scope, .call = total->call};
        bool retained = total->reachable.count && account_notes_retained(account, total->scope);

        if ((!total->lost.count && !retained) || inner_by_stack(account->dump, total->owner, total->stack))
            continue;
        struct target target = target_named(allocation_text(account->dump, total));
        if (total->lost.count)
            charge_lost(account, total, &acquired, target);
        if (retained) {
            struct finding note = {RETAINED, LT_HEAP, .count = total->reachable.count,
                                   .bytes = total->reachable.bytes};

            candidate_submit(account, &note, target, &acquired, ", still reachable at exit");
        }
    }
}
