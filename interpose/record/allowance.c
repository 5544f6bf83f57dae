#include "record/allowance.h"

#include "core/index.h"
#include "core/ledger.h"
#include "core/pool.h"
#include "stack/context.h"

/* It has its own copy of the texts, for a forked child's ledger. */
struct region {
    struct region *outer;
    uint64_t scope;
    lt_ref ref;
    size_t size;
    char texts[]; /* the kinds, and then the reason */
};

static _Thread_local struct region *innermost;
static struct lt_index records;

static void record(struct region *region, lt_ref stack)
{
    const struct lt_allowance_record allowance = {
        .kinds = lt_ledger_string(region->texts),
        .reason = lt_ledger_string(region->texts + strlen(region->texts) + 1),
        .stack = stack,
        .outer = region->outer ? region->outer->ref : 0,
    };
    uint64_t key = lt_hash(0, &allowance, sizeof allowance) | 1;

    if (!(region->ref = (lt_ref)lt_index_get(&records, key))) {
        lt_ledger_append(LT_ALLOWANCE, &allowance, sizeof allowance, &region->ref);
        lt_index_put(&records, key, region->ref);
    }
    lt_self.allowance = region->ref;
}

void lt_allowance_begin(const char *kinds, const char *reason)
{
    size_t first = strnlen(kinds, LT_MAX_STRING), second = strnlen(reason, LT_MAX_STRING),
           size = sizeof(struct region) + first + second + 2;
    struct region *region = lt_alloc(size);

    if (!region)
        return;
    *region = (struct region){innermost, lt_scope_current()->id, .size = size};
    memcpy(region->texts, kinds, first);
    memcpy(region->texts + first + 1, reason, second);
    record(innermost = region, lt_stack_merged());
}

void lt_allowance_end(void)
{
    struct region *region = innermost;

    if (!region)
        return;
    innermost = region->outer;
    lt_self.allowance = innermost ? innermost->ref : 0;
    lt_free(region, region->size);
}

void lt_allowances_end_with(const struct lt_scope *scope)
{
    for (const struct region *region = innermost; region;) {
        if (region->scope != scope->id) {
            region = region->outer;
            continue;
        }
        lt_allowance_end();
        region = innermost;
    }
}

void lt_allowances_after_fork(void)
{
    lt_index_abandon(&records);
    for (struct region *done = NULL, *next; done != innermost; done = next) {
        for (next = innermost; next->outer != done;)
            next = next->outer;
        record(next, 0);
    }
}
