#include "account/candidate.h"
#include "account/inner.h"
#include "base/text.h"
#include "postmortem/postmortem.h"
#include "symbols/fingerprint.h"

struct holdings {
    const struct account *account;
    struct list held;
    struct map groups, by_history, counted_inner;
};

static struct finding *hold(struct holdings *holdings, enum lt_kind kind, const struct lt_moment *acquired,
                            const char *type)
{
    const struct account *account = holdings->account;
    const struct list *stack = account_stack(account, acquired->stack);
    const struct site *site = site_of(stack, type);
    const char *test = account_test(account, acquired->scope);
    const uintptr_t key[] = {kind, (uintptr_t)test, (uintptr_t)site->text};
    struct finding *finding = MAP_OBJECT(&holdings->groups, key, struct finding);

    if (!finding->site) {
        *finding = (struct finding){RETAINED,
                                    kind,
                                    test,
                                    .site = site,
                                    .stack = stack,
                                    .program = account->process->program,
                                    .pid = account->dump->header->pid,
                                    .runs = 1,
                                    .test_runs = 1};
        list_add(&holdings->held, finding);
    }
    return finding;
}

/* What is inside a resource is summed for all with its stack and scope, so it is added once. */
static uint64_t bytes_inside(struct holdings *holdings, const struct lt_handle_record *handle)
{
    const lt_ref key[] = {handle->acquired.stack, handle->acquired.scope};
    const struct folded *inside = MAP_GET(&holdings->account->folded, key);

    return inside && MAP_ADD(&holdings->counted_inner, key) ? inside->bytes : 0;
}

/* A library's own objects are listed too: they are often what a crash is about. */
static void hold_handle(struct holdings *holdings, const struct history *history)
{
    const struct account *account = holdings->account;
    const struct lt_handle_record *handle = history->record;
    const struct history *parent = account_parent(account, history);
    bool inner = inner_handle(account->dump, handle);
    struct finding own = candidate_for(account, history), *finding, *above;

    if (handle->state != LT_LIVE || !lt_kind_in(&account->dump->header->kinds, handle->kind) ||
        (inner && !lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS)))
        return;
    finding = hold(holdings, handle->kind, &handle->acquired, history->target.type);
    const char *detail =
        intern(format("%s%s%s", handle_text(account, handle), inner ? ", by a library for itself" : "",
                      handle->flags & (LT_RELEASING | LT_CLOSING) ? "; its release had begun" : ""));
    finding_add_detail(finding, detail);
    finding->owners = own.owners;
    finding->count += own.count;
    finding->bytes += own.bytes + bytes_inside(holdings, handle);
    *MAP_PLACE(&holdings->by_history, history) = finding;
    above = parent ? MAP_GET(&holdings->by_history, parent) : NULL;
    if (above && !finding->under && !finding_is_under(above, finding))
        finding->under = above;
}

static void hold_blocks(struct holdings *holdings, const struct lt_heap_total_record *total)
{
    const struct dump *dump = holdings->account->dump;

    if (!total->live.count || total->live.count > INT64_MAX ||
        (total->owner && inner_by_stack(dump, total->owner, total->stack)))
        return;
    struct finding *finding =
        hold(holdings, LT_HEAP,
             &(struct lt_moment){.stack = total->stack, .scope = total->scope, .call = total->call}, NULL);
    finding_add_detail(finding, intern(allocation_text(dump, total)));
    finding->count += total->live.count;
    finding->bytes += total->live.bytes;
}

/* The bytes of a finding and of all that are under it, by finding. */
static struct map tree_bytes;

static void weigh(const struct finding *finding)
{
    for (const struct finding *above = finding; above; above = above->under)
        *MAP_OBJECT(&tree_bytes, above, uint64_t) += finding->bytes;
}

static int by_size(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    uint64_t in_a = *MAP_OBJECT(&tree_bytes, a, uint64_t), in_b = *MAP_OBJECT(&tree_bytes, b, uint64_t);

    return in_a != in_b ? COMPARE(in_b, in_a) : COMPARE(b->count, a->count);
}

struct list postmortem_held(const struct account *account)
{
    struct holdings holdings = {.account = account};

    FOR_EACH(const struct history *, history, account->histories)
        hold_handle(&holdings, history);
    FOR_EACH(const struct lt_heap_total_record *, total, account->dump->records[LT_HEAP_TOTAL])
        hold_blocks(&holdings, total);
    FOR_EACH(const struct finding *, finding, holdings.held)
        weigh(finding);
    list_sort(&holdings.held, by_size);
    return holdings.held;
}
