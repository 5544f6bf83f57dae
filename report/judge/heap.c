/* Findings from the memory scan. */
#include "base/text.h"
#include "judge/charge.h"
#include "judge/inner.h"
#include "judge/unfreed.h"

static void charge_lost(const struct account *account, const struct lt_heap_total_record *total,
                        const struct lt_moment *acquired, const char *detail)
{
    struct finding leak = {LEAK, .detail = detail, .count = total->lost.count,
                           .bytes = total->lost.bytes + total->behind.bytes};
    const char *behind = total->behind.count ? format(", with %s that only it points to",
                                                      counted(total->behind.count, "more block"))
                                             : "";
    const struct finding *finding = submit(account, &leak, LT_HEAP, acquired, behind);

    if (finding && finding->fails)
        note_loss(account, total);
}

void charge_heap(const struct account *account)
{
    const struct lt_heap_total_record *total;

    note_scan(account);
    FOR_EACH(total, account->dump->records[LT_HEAP_TOTAL]) {
        const struct lt_moment acquired = {.stack = total->stack, .scope = total->scope, .call = total->call};
        bool retained = total->reachable.count && notes_retained_memory(account, total->scope);
        const char *detail;

        if ((!total->lost.count && !retained) || is_inner(account->dump, total->owner, total->stack))
            continue;
        detail = format("allocated by %s", total->call ? dump_string(account->dump, total->call) : "malloc");
        if (total->lost.count)
            charge_lost(account, total, &acquired, detail);
        if (retained) {
            struct finding note = {RETAINED, .detail = detail, .count = total->reachable.count,
                                   .bytes = total->reachable.bytes};

            submit(account, &note, LT_HEAP, &acquired, ", still reachable at exit");
        }
    }
}
