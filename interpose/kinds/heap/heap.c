#include "kinds/heap/heap.h"

#include <stdlib.h>

#include "core/ledger.h"
#include "core/options.h"
#include "core/pool.h"
#include "kinds/heap/direct_table.h"
#include "os/image.h"
#include "os/libc.h"
#include "record/limits.h"
#include "record/owner.h"
#include "record/provoke.h"
#include "record/scope.h"
#include "record/usage.h"
#include "stack/context.h"

enum {
    LOADER_SITE = 0
};

static struct lt_heap_site
    *sites; /* those that their stacks no longer lead to, and that may be wanted again */
static uint32_t next_site = LOADER_SITE + 1;
static struct lt_range loader; /* its code; other objects may lie between that and its data */

bool lt_heap_tracked, lt_heap_foreign, lt_heap_is_hot;
uint32_t lt_first_own_site = LOADER_SITE + 1;
struct lt_heap_total_record **lt_totals[LT_SITE_PAGES];

static void start(void)
{
    const struct link_map *map = lt_dso_at(_r_debug.r_brk);
    struct lt_image image;

    if (map && lt_image_of(map, &image))
        loader = lt_segment_at(&image, _r_debug.r_brk);
    lt_heap_foreign = REAL(malloc) != LT_LIBC(malloc);
    lt_heap_tracked =
        lt_dso_defining(lt_first_dso(), "malloc") == lt_own_dso() && lt_kind_in(&lt_options.kinds, LT_HEAP);
    if ((lt_usage_may_ask_allocator = lt_heap_tracked && !lt_heap_foreign))
        lt_direct_enable();
    lt_heap_is_hot =
        lt_direct.open && !lt_lacks_wipe && !lt_provoking && lt_options.unwinder == LT_UNWIND_RULES;
}

static struct lt_heap_site *new_site(const char *call)
{
    struct lt_heap_total_record blank = {
        .call = lt_ledger_constant(lt_self.allocating_for ? lt_self.allocating_for : call)};
    struct lt_heap_total_record ***page = &lt_totals[next_site >> LT_SITE_PAGE_BITS];
    struct lt_heap_site *site;

    if (page == lt_totals + LT_SITE_PAGES) {
        lt_ledger_give_up(LT_TROUBLE_FULL, 0, NULL);
        return NULL;
    }
    if ((!*page && !(*page = lt_alloc(sizeof(void *) << LT_SITE_PAGE_BITS))) ||
        !(site = lt_alloc(sizeof *site)))
        return NULL;
    site->number = next_site++;
    site->member.total = lt_ledger_append(LT_HEAP_TOTAL, &blank, sizeof blank, NULL);
    (*page)[site->number % (1 << LT_SITE_PAGE_BITS)] = site->member.total;
    return site;
}

uint32_t lt_heap_site_like(const struct lt_heap_total_record *model)
{
    const struct lt_heap_site *site = new_site(NULL);

    if (!site)
        return 0;
    site->member.total->stack = model->stack;
    site->member.total->scope = model->scope;
    site->member.total->owner = model->owner;
    site->member.total->call = model->call;
    return site->number;
}

static bool is_reusable(const struct lt_heap_site *site)
{
    return site && !__atomic_load_n(&site->member.total->live.count, __ATOMIC_RELAXED) &&
           !lt_scope_by_ref(site->key.scope);
}

static bool has_key(const struct lt_heap_site *site, const struct lt_site_key *key)
{
    return site && memcmp(&site->key, key, sizeof *key) == 0;
}

/* A site whose blocks are gone and whose scope has ended is reused, or the ledger would grow as stacks times
 * tests. It is reused only for the same stack, so a thread that races with this at worst charges a block to
 * the neighbouring test. */
static struct lt_heap_site *site_for(struct lt_stack *stack, struct lt_site_key key, const char *call)
{
    struct lt_heap_site *last = stack->heap_site, *earlier = last ? last->earlier : NULL;
    struct lt_heap_site *site = has_key(last, &key) ? last : has_key(earlier, &key) ? earlier : NULL;

    if (!site && stack->has_older_sites)
        HASH_FIND(hh, sites, &key, sizeof key, site);
    if (site)
        return site;
    site = is_reusable(last) ? last : is_reusable(earlier) ? earlier : new_site(call);
    if (!site)
        return NULL;
    if (site->hh.tbl)
        HASH_DEL(sites, site);
    site->hh.tbl = NULL;
    site->key = key;
    site->member.total->scope = key.scope;
    site->member.total->owner = key.owner;
    /* The outer frames are those of the site's first block. Python's imports are deep, and in no test. */
    site->member.total->stack =
        key.scope || !lt_python_is_loaded() ? lt_stack_with_outer_frames(stack) : lt_stack_ref(stack);
    const struct lt_scope *scope = lt_scope_by_ref(key.scope);
    lt_series_add_site(scope ? scope->series : NULL, &site->member);
    return site;
}

/* A stack leads to the two sites that it used last, which spares most tests the hash table. */
static void put_first(struct lt_stack *stack, struct lt_heap_site *site)
{
    struct lt_heap_site *last = stack->heap_site, *earlier = last ? last->earlier : NULL;

    if (site == last)
        return;
    if (earlier && earlier != site && !earlier->hh.tbl && lt_scope_by_ref(earlier->key.scope)) {
        HASH_ADD(hh, sites, key, sizeof earlier->key, earlier);
        stack->has_older_sites = true;
    }
    site->earlier = last;
    stack->heap_site = site;
}

static void count(struct lt_heap_total_record *total, uint64_t size, uint64_t sign)
{
    if (!total)
        return;
    if (lt_balance_users) {
        lt_balance.heap_blocks += (int64_t)sign;
        lt_balance.heap_bytes += (int64_t)(sign * size);
    }
    lt_heap_count(total, size, sign);
}

void lt_heap_restore(struct lt_block block)
{
    count(lt_heap_total(block.site), block.size, 1);
    block = lt_block_insert(block);
    count(lt_heap_total(block.site), block.size, UINT64_MAX);
}

/* NULL if recording has stopped. */
static const struct lt_heap_site *current_site(struct lt_stack *stack, const char *call)
{
    struct lt_site_key key = {stack->ref, lt_scope_ref(), lt_owner(), lt_self.allowance, lt_self.lane};
    struct lt_heap_site *site = stack->heap_site;

    if (site && site->key.scope == key.scope && site->key.owner == key.owner &&
        site->key.allowance == key.allowance)
        return site;
    lt_lock();
    if ((site = site_for(stack, key, call)))
        put_first(stack, site);
    lt_unlock();
    return site;
}

void lt_heap_allocated(void *address, size_t size, const char *call, struct lt_stack *stack)
{
    bool is_judged = stack && stack != &lt_no_stack && !lt_within(loader, stack->caller);
    const struct lt_heap_site *site = is_judged ? current_site(stack, call) : NULL;

    if (site && lt_direct_insert((uintptr_t)address, size, site->number))
        count(site->member.total, size, 1);
    else if (site || (stack && !is_judged))
        lt_heap_restore((struct lt_block){(uintptr_t)address, size, site ? site->number : LOADER_SITE});
    lt_limits_charge(LT_HEAP, size);
}

bool lt_heap_freeing(void *address, struct lt_block *block, const struct lt_stack *stack, bool by_realloc)
{
    if (!lt_block_remove((uintptr_t)address, block,
                         (struct lt_freeing){stack ? stack->ref : 0, lt_scope_ref(), by_realloc}))
        return false;
    count(lt_heap_total(block->site), block->size, UINT64_MAX);
    return true;
}

bool lt_heap_freeing_small(void *address, lt_ref stack)
{
    union lt_entry entry =
        lt_direct_remove((uintptr_t)address, (struct lt_freeing){stack, lt_scope_ref(), false});

    count(lt_heap_total(entry.site), entry.size_plus_one - 1U, UINT64_MAX);
    return entry.word;
}

static void after_fork(void)
{
    lt_blocks_forget_freed();
    sites = NULL;
    lt_first_own_site = next_site;
}

const struct lt_tracker lt_heap_tracker = {
    .start = start,
    .lock = lt_blocks_lock,
    .unlock = lt_blocks_unlock,
    .after_fork = after_fork,
};
