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
#include "record/scope.h"
#include "record/usage.h"
#include "stack/context.h"

enum {
    LOADER_SITE = 0,
    PAGE_BITS = 12, /* sites are found by number through a two-level table */
    PAGES = 1 << (LT_SITE_BITS - PAGE_BITS),
};

struct site_key {
    lt_ref stack, scope, owner, allowance;
    uint32_t lane;
};

struct lt_heap_site {
    struct site_key key;
    uint32_t number;
    struct lt_series_site member;
    struct lt_heap_site *earlier; /* the one that its stack used before it */
    UT_hash_handle hh;
};

static struct lt_heap_site *sites; /* a site is added only once its stack has used another */
static struct lt_heap_total_record **totals[PAGES];
static uint32_t first_own_site = LOADER_SITE + 1, next_site = LOADER_SITE + 1;
static struct lt_range loader; /* its code; other objects may lie between that and its data */

bool lt_heap_tracked, lt_heap_foreign;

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
}

struct lt_heap_total_record *lt_heap_total(uint32_t site)
{
    return site < first_own_site ? NULL : totals[site >> PAGE_BITS][site % (1 << PAGE_BITS)];
}

static struct lt_heap_site *new_site(const char *call)
{
    struct lt_heap_total_record blank = {
        .call = lt_ledger_constant(lt_self.allocating_for ? lt_self.allocating_for : call)};
    struct lt_heap_total_record ***page = &totals[next_site >> PAGE_BITS];
    struct lt_heap_site *site;

    if (page == totals + PAGES) {
        lt_ledger_give_up(LT_TROUBLE_FULL, 0, NULL);
        return NULL;
    }
    if ((!*page && !(*page = lt_alloc(sizeof(void *) << PAGE_BITS))) || !(site = lt_alloc(sizeof *site)))
        return NULL;
    site->number = next_site++;
    site->member.total = lt_ledger_append(LT_HEAP_TOTAL, &blank, sizeof blank, NULL);
    (*page)[site->number % (1 << PAGE_BITS)] = site->member.total;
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

/* A site whose blocks are gone and whose scope has ended is reused, or the ledger would grow as stacks times
 * tests. It is reused only for the same stack, so a thread that races with this at worst charges a block to
 * the neighbouring test. */
static struct lt_heap_site *find_site(struct lt_stack *stack, struct site_key key, const char *call)
{
    struct lt_heap_site *site = NULL, *last = stack->heap_site;

    if (last && !last->hh.tbl)
        HASH_ADD(hh, sites, key, sizeof key, last);
    if (last)
        HASH_FIND(hh, sites, &key, sizeof key, site);
    if (!site) {
        site = is_reusable(last) ? last : last && is_reusable(last->earlier) ? last->earlier : NULL;
        if (site && site->hh.tbl)
            HASH_DEL(sites, site);
        if (!site && !(site = new_site(call)))
            return NULL;
        site->key = key;
        site->member.total->scope = key.scope;
        site->member.total->owner = key.owner;
        /* The outer frames are those of the site's first block. Python's imports are deep, and in no test. */
        site->member.total->stack =
            key.scope || !lt_python_is_loaded() ? lt_stack_with_outer_frames(stack) : lt_stack_ref(stack);
        site->hh.tbl = NULL;
        const struct lt_scope *scope = lt_scope_by_ref(key.scope);
        lt_series_add_site(scope ? scope->series : NULL, &site->member);
    }
    if (site != last)
        site->earlier = last;
    stack->heap_site = site;
    return site;
}

static inline void count(struct lt_heap_total_record *total, uint64_t size, uint64_t sign)
{
    if (__builtin_expect(atomic_load_explicit(&lt_balance_users, memory_order_relaxed), 0) && total) {
        lt_balance.heap_blocks += (int64_t)sign;
        lt_balance.heap_bytes += (int64_t)(sign * size);
    }
    if (total && lt_single_threaded()) {
        total->live.count += sign;
        total->live.bytes += sign * size;
    } else if (total) {
        __atomic_fetch_add(&total->live.count, sign, __ATOMIC_RELAXED);
        __atomic_fetch_add(&total->live.bytes, sign * size, __ATOMIC_RELAXED);
    }
}

__attribute__((noinline)) void lt_heap_restore(struct lt_block block)
{
    count(lt_heap_total(block.site), block.size, 1);
    block = lt_block_insert(block);
    count(lt_heap_total(block.site), block.size, UINT64_MAX);
}

static inline bool is_current(const struct lt_heap_site *site)
{
    return site && site->key.scope == lt_scope_ref() && site->key.owner == lt_owner() &&
           site->key.allowance == lt_self.allowance;
}

__attribute__((noinline)) static void allocated_slowly(void *address, size_t size, const char *call,
                                                       struct lt_stack *stack)
{
    struct lt_block block = {(uintptr_t)address, size, LOADER_SITE};

    if (!lt_within(loader, stack->caller) && stack != &lt_no_stack) {
        struct site_key key = {stack->ref, lt_scope_ref(), lt_owner(), lt_self.allowance, lt_self.lane};
        struct lt_heap_site *site = stack->heap_site;

        if (!is_current(site)) {
            lt_lock();
            site = find_site(stack, key, call);
            lt_unlock();
        }
        if (!site)
            return;
        block.site = site->number;
    }
    lt_heap_restore(block);
}

void lt_heap_allocated(void *address, size_t size, const char *call, struct lt_stack *stack)
{
    const struct lt_heap_site *site = stack ? stack->heap_site : NULL;

    if (is_current(site) && lt_direct_insert((uintptr_t)address, size, site->number))
        count(site->member.total, size, 1);
    else if (stack)
        allocated_slowly(address, size, call, stack);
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
    first_own_site = next_site;
}

const struct lt_tracker lt_heap_tracker = {
    .start = start,
    .lock = lt_blocks_lock,
    .unlock = lt_blocks_unlock,
    .after_fork = after_fork,
};
