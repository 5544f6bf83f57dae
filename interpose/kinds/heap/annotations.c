#include "kinds/heap/annotations.h"

#include "core/index.h"
#include "kinds/heap/heap.h"

/* An ignored block moves to a twin of its site, so the mark ends when the block does. */
static struct lt_index twins, ignored_sites;
static struct lt_range *regions;
static size_t region_count, region_capacity;

bool lt_site_is_ignored(uint32_t site)
{
    return site && lt_index_get(&ignored_sites, site);
}

static uint32_t twin_of(const struct lt_heap_total_record *total)
{
    uint64_t key = lt_mix(lt_mix(0, (uint64_t)total->stack << 32 | total->scope), total->owner) | 1;
    uint32_t twin;

    lt_lock();
    if (!(twin = (uint32_t)lt_index_get(&twins, key)) && (twin = lt_heap_site_like(total))) {
        lt_index_put(&twins, key, twin);
        lt_index_put(&ignored_sites, twin, 1);
    }
    lt_unlock();
    return twin;
}

void lt_block_ignore(uintptr_t address)
{
    const struct lt_heap_total_record *total;
    struct lt_block block;
    uint32_t twin;

    if ((lt_block_find(address, &block) || lt_block_find_around(address, &block)) &&
        (total = lt_heap_total(block.site)) && (twin = twin_of(total)) &&
        lt_heap_freeing((void *)(uintptr_t)block.address, &block, NULL, false)) {
        block.site = twin;
        lt_heap_restore(block);
    }
}

void lt_root_region_add(struct lt_range range)
{
    struct lt_range *larger = lt_grow(regions, &region_capacity, region_count + 1, sizeof *regions);

    if (larger) {
        regions = larger;
        regions[region_count++] = range;
    }
}

void lt_root_region_remove(struct lt_range range)
{
    for (size_t i = region_count; i-- > 0;) {
        if (regions[i].start == range.start && regions[i].end == range.end) {
            regions[i] = regions[--region_count];
            return;
        }
    }
}

static void scan_roots(lt_root_visitor *visit)
{
    for (size_t i = 0; i < region_count; i++)
        visit((const void *)regions[i].start, regions[i].end - regions[i].start);
}

/* The child's references are to another ledger. What it inherited is a root anyway. */
static void after_fork(void)
{
    lt_index_abandon(&twins);
}

const struct lt_tracker lt_annotation_tracker = {.after_fork = after_fork, .scan_roots = scan_roots};
