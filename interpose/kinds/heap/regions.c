#include "kinds/heap/regions.h"

#include "kinds/heap/direct_table.h"

enum {
    REGION_SIZE = 1 << LT_REGION_BITS,
    GRAINS = REGION_SIZE >> LT_GRAIN_BITS,
    WORTH_UNMAPPING = 4096, /* blocks; or a few that come and go would map a region each time */
};

struct lt_region {
    struct lt_region *next;
    uintptr_t start;
    size_t count, ever_held;
    struct grain {
        uint32_t site;
        uint16_t size_plus_one; /* zero if no block begins here */
        uint16_t offset;
    } grains[GRAINS];
};

/* The link to the address's region, or to where it belongs. */
static struct lt_region **link_for(struct lt_region **link, uintptr_t address)
{
    while (*link && (*link)->start > address)
        link = &(*link)->next;
    return link;
}

static struct grain *grain_at(struct lt_region *region, uintptr_t address)
{
    return region && address - region->start < REGION_SIZE
               ? &region->grains[(address - region->start) >> LT_GRAIN_BITS]
               : NULL;
}

static struct lt_block block_in(const struct lt_region *region, const struct grain *grain)
{
    uintptr_t address =
        region->start + ((uintptr_t)(grain - region->grains) << LT_GRAIN_BITS) + grain->offset;

    return grain->size_plus_one ? (struct lt_block){address, grain->size_plus_one - 1U, grain->site}
                                : (struct lt_block){0};
}

static void drop(struct lt_region **link)
{
    struct lt_region *region = *link;

    *link = region->next;
    lt_unmap(region, sizeof *region);
}

bool lt_region_insert(struct lt_region **list, struct lt_block block)
{
    struct lt_region **link = link_for(list, block.address), *region = *link;

    if (!grain_at(region, block.address)) {
        if (!(region = lt_map(sizeof *region, -1, 0)))
            return false;
        region->next = *link;
        region->start = block.address & -(uintptr_t)REGION_SIZE;
        *link = region;
    }
    struct grain *grain = grain_at(region, block.address);
    region->ever_held++;
    region->count += !grain->size_plus_one;
    *grain = (struct grain){block.site, (uint16_t)(block.size + 1), block.address % (1 << LT_GRAIN_BITS)};
    return true;
}

struct lt_block lt_region_find(struct lt_region **list, uintptr_t address)
{
    struct lt_region *region = *link_for(list, address);
    const struct grain *grain = grain_at(region, address);
    struct lt_block block = grain ? block_in(region, grain) : (struct lt_block){0};

    return block.address == address ? block : (struct lt_block){0};
}

struct lt_block lt_region_remove(struct lt_region **list, uintptr_t address)
{
    struct lt_region **link = link_for(list, address);
    struct lt_block block = lt_region_find(link, address);

    if (!block.address)
        return block;
    grain_at(*link, address)->size_plus_one = 0;
    if (--(*link)->count == 0 && (*link)->ever_held >= WORTH_UNMAPPING)
        drop(link);
    return block;
}

size_t lt_regions_count(const struct lt_region *list)
{
    size_t count = 0;

    for (; list; list = list->next)
        count += list->count;
    return count;
}

uintptr_t lt_regions_highest(const struct lt_region *list)
{
    return list ? list->start + REGION_SIZE : 0;
}

void lt_regions_merge_highest(struct lt_region **list, const struct lt_block *first, struct lt_block **last,
                              struct lt_block **end)
{
    const struct lt_region *region = *list;

    for (size_t at = GRAINS; at-- > 0;) {
        struct lt_block block = block_in(region, &region->grains[at]);

        if (!block.address)
            continue;
        while (*last > first && (*last)[-1].address > block.address)
            *--*end = *--*last;
        *--*end = block;
    }
    drop(list);
}
