/* Findings from the memory scan. */
#include "account/candidate.h"
#include "account/inner.h"
#include "account/inside.h"
#include "account/unfreed.h"
#include "base/text.h"
#include "interpose/format/known.h"
#include "rules/rules.h"

static const struct finding *charge(const struct account *account, const struct lt_heap_total_record *total,
                                    struct finding finding, const char *suffix)
{
    const struct lt_moment acquired = {.stack = total->stack, .scope = total->scope, .call = total->call};

    finding.is_memory = true;
    finding.is_recent = total->call && strcmp(dump_string(account->dump, total->call), lt_pymem_call) == 0;
    if (inner_by_stack(account->dump, total->owner, total->stack) &&
        (inside_is_folded(account, total->owner, total->stack) ||
         !inside_mark(account, &finding, total->stack)))
        return NULL;
    return candidate_submit(account, &finding, target_named(allocation_text(account->dump, total)), &acquired,
                            suffix);
}

static void charge_lost(const struct account *account, const struct lt_heap_total_record *total)
{
    const struct finding *finding =
        charge(account, total,
               (struct finding){LEAK, LT_HEAP, .count = total->lost.count,
                                .bytes = total->lost.bytes + total->behind.bytes},
               total->behind.count ? format(", with %s that only it points to",
                                            text_counted(total->behind.count, "more block"))
                                   : "");

    if (finding && finding->fails)
        list_add(&account->collector->losses, COPY((struct loss){account, total}));
}

void rule_heap(const struct account *account)
{
    if (!account_judges_heap(account))
        return;
    FOR_EACH(const struct lt_heap_total_record *, total, account->dump->records[LT_HEAP_TOTAL]) {
        if (total->lost.count)
            charge_lost(account, total);
        if (total->reachable.count && account_notes_retained(account, total->scope))
            charge(account, total,
                   (struct finding){RETAINED, LT_HEAP, .count = total->reachable.count,
                                    .bytes = total->reachable.bytes},
                   ", still reachable at exit");
    }
}
