#include "account/largest.h"

#include <inttypes.h>

#include "account/candidate.h"
#include "base/text.h"
#include "symbols/fingerprint.h"

enum {
    MAX_SITES = 4
};

bool holder_is_memory(const struct lt_holder *holder)
{
    return holder->kind == LT_HEAP || holder->kind == LT_MAPPING;
}

const char *holder_amount(const struct lt_holder *holder)
{
    if (holder_is_memory(holder))
        return format("%s in %s", size_text(holder->bytes),
                      text_counted(holder->count, holder->kind == LT_HEAP ? "block" : "mapping"));
    return format("%" PRIu64 " %s%s%s", holder->count, lt_kind_name(holder->kind),
                  holder->bytes ? " of " : "", holder->bytes ? size_text(holder->bytes) : "");
}

static int by_amount(const void *left, const void *right)
{
    const struct lt_holder *a = left, *b = right;
    bool by_bytes = holder_is_memory(a) || (lt_kind_has(a->kind, LT_DEVICE_MEMORY) && a->bytes != b->bytes);

    return by_bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(b->count, a->count);
}

/* The ledger has them by stack, and several stacks may be one site. */
void largest_relate(const struct account *account, struct finding *finding, const char *role,
                    const struct lt_holder *holders, size_t count)
{
    struct list sums = {0};
    struct map by_site = {0};

    for (const struct lt_holder *holder = holders; holder < holders + count && holder->count; holder++) {
        const uintptr_t key[] = {holder->kind, holder->scope,
                                 (uintptr_t)site_of(account_stack(account, holder->stack), NULL)->text};
        struct lt_holder *sum = MAP_OBJECT(&by_site, key, struct lt_holder);

        if (!sum->count)
            list_add(&sums, sum);
        *sum = (struct lt_holder){sum->count + holder->count,
                                  sum->bytes + holder->bytes,
                                  holder->stack,
                                  holder->scope,
                                  holder->call,
                                  holder->kind};
    }
    list_sort(&sums, by_amount);
    FOR_EACH(struct lt_holder *, sum, sums) {
        if (sum_at == MAX_SITES)
            break;
        struct related *related = candidate_relate(
            account, finding, role,
            &(struct lt_moment){.stack = sum->stack, .scope = sum->scope, .call = sum->call});
        related->kind = lt_kind_name(sum->kind);
        related->detail = intern(holder_amount(sum));
    }
}
