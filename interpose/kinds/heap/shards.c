#include "kinds/heap/shards.h"

#include "core/ledger.h"
#include "kinds/heap/regions.h"
#include "kinds/heap/sort.h"

enum {
    SHARDS = 64,
    REMEMBERED = 1024, /* freed blocks, in each shard */
};

_Static_assert(sizeof(struct lt_block) == 16, "two words a block");

/* Open addressing with linear probing, between 53 and 80 percent full once it has grown. */
static struct shard {
    _Alignas(64) lt_mutex mutex;
    size_t count, capacity;
    struct lt_block *slots;
    struct lt_region *regions;
    size_t freed_count;
    struct freed {
        struct lt_block block;
        struct lt_freeing freeing;
    } * freed;
} shards[SHARDS];

/* A thread's blocks lie close together, so threads seldom meet in a shard. */
static struct shard *shard_of(uintptr_t address)
{
    return &shards[lt_mix(0, address >> LT_REGION_BITS) % SHARDS];
}

static size_t home(const struct shard *shard, uintptr_t address)
{
    return (size_t)((unsigned __int128)(lt_mix(0, address) * UINT64_C(0x9e3779b97f4a7c15)) *
                        shard->capacity >>
                    64);
}

static size_t following(const struct shard *shard, size_t at)
{
    return at + 1 == shard->capacity ? 0 : at + 1;
}

/* The slot that has the address, or the empty one where it belongs. */
static size_t probe(const struct shard *shard, uintptr_t address)
{
    size_t at = home(shard, address);

    while (shard->slots[at].address && shard->slots[at].address != address)
        at = following(shard, at);
    return at;
}

static bool grow(struct shard *shard)
{
    struct lt_block *old = shard->slots, *slots;
    size_t old_capacity = shard->capacity, size = lt_round_to_pages(old_capacity * 3 / 2 * sizeof *old + 1);

    if (!shard->freed)
        shard->freed = lt_map(REMEMBERED * sizeof *shard->freed, -1, 0);
    if (!shard->freed || !(slots = lt_map(size, -1, 0))) {
        lt_ledger_give_up(LT_TROUBLE_MEMORY, errno, NULL);
        return false;
    }
    shard->slots = slots;
    shard->capacity = size / sizeof *old;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].address)
            slots[probe(shard, old[i].address)] = old[i];
    lt_unmap(old, old_capacity * sizeof *old);
    return true;
}

void lt_shard_lock(uintptr_t address)
{
    lt_shard_mutex_lock(&shard_of(address)->mutex);
}

void lt_shard_unlock(uintptr_t address)
{
    lt_shard_mutex_unlock(&shard_of(address)->mutex);
}

void lt_shard_insert(struct lt_block block, struct lt_block *displaced)
{
    struct shard *shard = shard_of(block.address);

    if (shard->count * 5 >= shard->capacity * 4 && !grow(shard))
        return;
    struct lt_block *slot = &shard->slots[probe(shard, block.address)];
    *displaced = slot->address ? *slot : lt_region_remove(&shard->regions, block.address);
    shard->count += !slot->address;
    *slot = block;
}

void lt_shard_insert_dense(struct lt_block block)
{
    struct shard *shard = shard_of(block.address);

    if (!(shard->freed || grow(shard)) || !lt_region_insert(&shard->regions, block))
        lt_shard_insert(block, &(struct lt_block){0});
}

/* Moves later entries back into the gap, so that no probe stops short. */
static void close_gap(struct shard *shard, size_t gap)
{
    for (size_t at = following(shard, gap); shard->slots[at].address; at = following(shard, at)) {
        size_t wanted = home(shard, shard->slots[at].address);

        if (gap < at ? wanted <= gap || wanted > at : wanted <= gap && wanted > at) {
            shard->slots[gap] = shard->slots[at];
            gap = at;
        }
    }
    shard->slots[gap] = (struct lt_block){0};
}

bool lt_shard_remove(uintptr_t address, struct lt_block *removed, struct lt_freeing freeing)
{
    struct shard *shard = shard_of(address);

    lt_shard_mutex_lock(&shard->mutex);
    *removed = lt_region_remove(&shard->regions, address);
    if (!removed->address && shard->count) {
        size_t at = probe(shard, address);

        *removed = shard->slots[at];
        if (removed->address) {
            close_gap(shard, at);
            shard->count--;
        }
    }
    if (removed->address)
        shard->freed[shard->freed_count++ % REMEMBERED] = (struct freed){*removed, freeing};
    lt_shard_mutex_unlock(&shard->mutex);
    return removed->address != 0;
}

bool lt_shard_find(uintptr_t address, struct lt_block *block)
{
    struct shard *shard = shard_of(address);

    lt_shard_mutex_lock(&shard->mutex);
    *block = lt_region_find(&shard->regions, address);
    if (!block->address && shard->count)
        *block = shard->slots[probe(shard, address)];
    lt_shard_mutex_unlock(&shard->mutex);
    return block->address != 0;
}

bool lt_shard_find_freed(uintptr_t address, struct lt_block *block, struct lt_freeing *freeing)
{
    struct shard *shard = shard_of(address);
    bool found = false;

    lt_shard_mutex_lock(&shard->mutex);
    for (size_t age = 1; !found && age <= shard->freed_count && age <= REMEMBERED; age++) {
        const struct freed *freed = &shard->freed[(shard->freed_count - age) % REMEMBERED];

        if ((found = freed->block.address == address)) {
            *block = freed->block;
            *freeing = freed->freeing;
        }
    }
    lt_shard_mutex_unlock(&shard->mutex);
    return found;
}

bool lt_shard_find_around(uintptr_t address, struct lt_block *block)
{
    bool found = false;

    for (struct shard *shard = shards; !found && shard < shards + SHARDS; shard++) {
        lt_shard_mutex_lock(&shard->mutex);
        for (size_t i = 0; !found && i < shard->capacity; i++)
            if ((found = address - shard->slots[i].address < shard->slots[i].size))
                *block = shard->slots[i];
        lt_shard_mutex_unlock(&shard->mutex);
    }
    return found;
}

void lt_shards_forget_freed(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        shards[i].freed_count = 0;
}

void lt_blocks_lock(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        lt_shard_mutex_lock(&shards[i].mutex);
}

void lt_blocks_unlock(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        lt_shard_mutex_unlock(&shards[i].mutex);
}

size_t lt_shards_count(void)
{
    size_t count = 0;

    for (size_t i = 0; i < SHARDS; i++)
        count += shards[i].count + lt_regions_count(shards[i].regions);
    return count;
}

/* NULL if no shard has a region. */
static struct lt_region **highest_region(void)
{
    struct shard *highest = shards;

    for (struct shard *shard = shards; shard < shards + SHARDS; shard++)
        if (lt_regions_highest(shard->regions) > lt_regions_highest(highest->regions))
            highest = shard;
    return highest->regions ? &highest->regions : NULL;
}

void lt_shards_move(struct lt_block *out, size_t others)
{
    struct lt_block *last = out + others, *end = last + lt_shards_count();

    for (struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        if (!shard->capacity)
            continue; /* without a write, which would cost a short process a page fault */
        for (size_t i = 0; i < shard->capacity; i++)
            if (shard->slots[i].address)
                *last++ = shard->slots[i];
        if (shard->capacity * sizeof *out > lt_page_size())
            lt_unmap(shard->slots, shard->capacity * sizeof *out);
        shard->slots = NULL;
        shard->count = shard->capacity = 0;
    }
    lt_sort_blocks(out, (size_t)(last - out));
    for (struct lt_region **list; (list = highest_region());)
        lt_regions_merge_highest(list, out, &last, &end);
}
