/* A test that held more at once than its limit allows. */
#include <inttypes.h>

#include "account/candidate.h"
#include "account/largest.h"
#include "base/text.h"
#include "rules/rules.h"

static const char *amount_of(const struct lt_peak_record *peak, uint64_t amount)
{
    return peak->is_bytes ? size_text(amount) : format("%" PRIu64, amount);
}

/* Which site is the largest can vary, so the finding's own is only "[limit]". */
void rule_over_limit(const struct account *account)
{
    FOR_EACH(const struct lt_peak_record *, peak, account->dump->records[LT_PEAK]) {
        struct finding finding = {OVER_LIMIT, peak->kind, .count = peak->is_bytes ? 1 : peak->peak,
                                  .bytes = peak->is_bytes ? peak->peak : 0},
                       *merged;

        if (peak->peak <= peak->limit || (!peak->scope && account->process->has_scopes) ||
            !lt_kind_in(&account->dump->header->kinds, peak->kind))
            continue;
        largest_relate(account, &finding, "at the peak, held", peak->sites, COUNT(peak->sites));
        merged = candidate_submit(account, &finding, target_named("limit"),
                                  &(struct lt_moment){.scope = peak->scope},
                                  format(" %s=%s, and a peak of %s", lt_kind_name(peak->kind),
                                         amount_of(peak, peak->limit), amount_of(peak, peak->peak)));
        if (merged && merged->related.count)
            merged->stack = ((const struct related *)merged->related.items[0])->stack;
    }
}
