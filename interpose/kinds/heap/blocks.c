/* Each live block is either in the direct table or in a shard. It moves only from the first to the second,
 * and then under the shard's lock, so a search in that order cannot miss it. */
#include "kinds/heap/blocks.h"

#include <sys/mman.h>

#include "kinds/heap/direct_table.h"
#include "kinds/heap/shards.h"

enum {
    SAMPLE = 16, /* slots */
    DENSE = 5,   /* live blocks in those */
    PIECES = 64  /* in which the table is made writable */
};

struct lt_direct lt_direct;

void lt_direct_enable(void)
{
    size_t size = LT_SLOTS * sizeof *lt_direct.slots;

    if (!(lt_direct.slots = lt_map_closed(size)))
        return;
    lt_advise(lt_direct.slots, size, MADV_NOHUGEPAGE);
    lt_direct.open = true;
}

void lt_direct_disable(void)
{
    lt_direct.open = false;
}

static struct lt_block live_block(union lt_entry entry, size_t slot)
{
    return entry.live ? lt_entry_block(entry, slot) : (struct lt_block){0};
}

static struct lt_block insert_in_shard(struct lt_block block, size_t slot)
{
    union lt_entry old = lt_entry_in(slot);
    struct lt_block displaced = {0};

    lt_shard_lock(block.address);
    lt_shard_insert(block, &displaced);
    lt_shard_unlock(block.address);
    if (lt_entry_is_for(old, block.address) && lt_entry_replace(slot, old, (union lt_entry){0}) && old.live)
        return lt_entry_block(old, slot);
    return displaced;
}

/* Under strict overcommit, each writable page of ours is one that the program cannot have. */
static bool use_group(size_t slot)
{
    size_t size = LT_SLOTS / PIECES * sizeof *lt_direct.slots, piece = slot / (LT_SLOTS / PIECES);

    if (!(lt_direct.pieces >> piece & 1) &&
        !lt_protect((uintptr_t)lt_direct.slots + piece * size, size, PROT_READ | PROT_WRITE))
        return false;
    lt_direct.pieces |= UINT64_C(1) << piece;
    lt_direct.used[slot / LT_SLOTS_IN_GROUP] = true;
    return true;
}

static bool is_live_in(union lt_entry entry, uintptr_t window)
{
    return entry.live && entry.window == window;
}

/* A growing heap would evict a window's blocks one by one. Where they are dense, this moves the rest of their
 * group at once. */
static void evict_if_dense(size_t slot, uintptr_t address)
{
    size_t end = (slot | (LT_SLOTS_IN_GROUP - 1)) + 1, live = 0;
    union lt_entry first = lt_entry_in(slot);

    if (!first.live || lt_entry_is_for(first, address) || slot + SAMPLE > end)
        return;
    for (size_t at = slot; at < slot + SAMPLE; at++)
        live += is_live_in(lt_entry_in(at), first.window);
    if (live < DENSE)
        return;
    uintptr_t locked = lt_entry_block(first, slot).address;
    lt_shard_lock(locked);
    for (; slot < end; slot++) {
        union lt_entry entry = lt_entry_in(slot);

        if (is_live_in(entry, first.window) && lt_entry_replace(slot, entry, (union lt_entry){0}))
            lt_shard_insert_dense(lt_entry_block(entry, slot));
    }
    lt_shard_unlock(locked);
}

struct lt_block lt_block_insert(struct lt_block block)
{
    size_t slot = lt_slot_number(block.address);
    union lt_entry new = lt_entry_for(block.address, block.size, block.site);
    struct lt_block displaced = {0};

    if (!new.word || (!lt_slot_is_used(slot) && !use_group(slot)))
        return insert_in_shard(block, slot);
    /* A first write to a page costs one fault, where a read and then a write cost two. */
    for (union lt_entry old = {0};; old = lt_entry_in(slot)) {
        struct lt_block other = live_block(old, slot);
        bool evicts = old.live && other.address != block.address;

        if (evicts)
            lt_shard_lock(other.address);
        bool done = atomic_compare_exchange_strong(&lt_direct.slots[slot].entry, &old.word, new.word);
        if (evicts && done)
            lt_shard_insert(other, &displaced);
        if (evicts)
            lt_shard_unlock(other.address);
        if (done)
            return evicts ? displaced : other;
        evict_if_dense(slot, block.address);
    }
}

bool lt_block_remove(uintptr_t address, struct lt_block *removed, struct lt_freeing freeing)
{
    union lt_entry entry = lt_direct_remove(address, freeing);

    *removed = (struct lt_block){address, entry.size_plus_one - 1U, entry.site};
    return entry.word || lt_shard_remove(address, removed, freeing);
}

bool lt_block_find(uintptr_t address, struct lt_block *block)
{
    size_t slot = lt_slot_number(address);
    union lt_entry entry = lt_entry_in(slot);

    if (!entry.live || !lt_entry_is_for(entry, address))
        return lt_shard_find(address, block);
    *block = lt_entry_block(entry, slot);
    return true;
}

bool lt_block_find_freed(uintptr_t address, struct lt_block *block, struct lt_freeing *freeing)
{
    size_t slot = lt_slot_number(address);
    union lt_entry entry = lt_entry_in(slot);
    union lt_packed_freeing packed;

    if (entry.live || !lt_entry_is_for(entry, address))
        return lt_shard_find_freed(address, block, freeing);
    packed.word = lt_direct.slots[slot].freeing;
    /* The slot's record may be very old. If a live block covers the address now, that block is the better
     * explanation. */
    if (packed.forks != lt_direct.forks % 128 || lt_block_find_around(address, block))
        return false;
    *block = lt_entry_block(entry, slot);
    *freeing = (struct lt_freeing){packed.stack, packed.scope, packed.by_realloc};
    return true;
}

bool lt_block_find_around(uintptr_t address, struct lt_block *block)
{
    for (uintptr_t back = address % 16; back < 1 << LT_DIRECT_SIZE_BITS && back <= address; back += 16) {
        if (lt_block_find(address - back, block) && back < block->size)
            return true;
    }
    return lt_shard_find_around(address, block);
}

void lt_blocks_forget_freed(void)
{
    lt_direct.forks++;
    lt_shards_forget_freed();
}

/* Returns how many there are. `out` may be NULL. */
static size_t list_direct(struct lt_block *out)
{
    size_t count = 0;

    for (const atomic_bool *used = lt_direct.used, *end = used + LT_COUNT(lt_direct.used);
         lt_direct.pieces && (used = memchr(used, true, (size_t)(end - used))); used++) {
        size_t group = (size_t)(used - lt_direct.used) * LT_SLOTS_IN_GROUP;

        for (size_t slot = group; slot < group + LT_SLOTS_IN_GROUP; slot++) {
            union lt_entry entry = lt_entry_in(slot);

            if (entry.live && out)
                out[count] = lt_entry_block(entry, slot);
            count += entry.live;
        }
    }
    return count;
}

size_t lt_blocks_count(void)
{
    return list_direct(NULL) + lt_shards_count();
}

void lt_blocks_move(struct lt_block *out)
{
    size_t count = list_direct(out);

    if (lt_direct.pieces)
        lt_advise(lt_direct.slots, LT_SLOTS * sizeof *lt_direct.slots, MADV_DONTNEED);
    lt_shards_move(out, count);
}
