/* The fast, direct-mapped part of the table of heap blocks. It takes no lock, and is laid out like the heap,
 * so that it is in the processor's cache when the heap is.
 *
 * An address chooses one slot, which holds a small block in a single word. No two of glibc's chunks begin in
 * the same 32 bytes, so blocks compete for a slot only if they lie in different windows of 64 MB. A freed
 * block stays until its slot is needed, with a second word that says who freed it. */
#pragma once

#include "kinds/heap/blocks.h"

enum {
    LT_GRAIN_BITS = 5,
    LT_SLOT_BITS = 21,
    LT_SLOTS = 1 << LT_SLOT_BITS,
    LT_SLOTS_IN_GROUP = 256,
    LT_DIRECT_SIZE_BITS = 12,
};

/* Zero is an empty slot. */
union lt_entry {
    uint64_t word;
    struct {
        uint64_t live : 1;
        uint64_t size_plus_one : LT_DIRECT_SIZE_BITS;
        uint64_t site : LT_SITE_BITS;
        uint64_t odd : 1;     /* bit 4 of the address */
        uint64_t window : 24; /* the bits above those that choose the slot */
    };
};

union lt_packed_freeing {
    uint64_t word;
    struct {
        uint64_t stack : 28, scope : 28, by_realloc : 1;
        uint64_t forks : 7; /* the references mean nothing in a child's ledger */
    };
};

_Static_assert(LT_MAX_LEDGER / 8 <= 1 << 28, "a reference fits");
_Static_assert(sizeof(union lt_entry) == 8, "an entry is one word");

struct lt_slot {
    _Atomic uint64_t entry, freeing;
};

struct lt_direct {
    struct lt_slot *slots;
    atomic_bool open; /* to new blocks */
    uint8_t forks;
    _Atomic uint64_t pieces; /* those that are writable */
    /* Reading a page that was never written would cost a fault. */
    atomic_bool used[LT_SLOTS / LT_SLOTS_IN_GROUP];
};

extern struct lt_direct lt_direct;

/* Threads' arenas lie at round addresses, and this spreads them out, by whole groups. */
LT_INLINE size_t lt_window_shift(uintptr_t window)
{
    return (uint32_t)window * UINT32_C(0x9e3779b9) >> (32 - LT_SLOT_BITS) & -LT_SLOTS_IN_GROUP;
}

LT_INLINE size_t lt_slot_number(uintptr_t address)
{
    return ((address >> LT_GRAIN_BITS) + lt_window_shift(address >> (LT_GRAIN_BITS + LT_SLOT_BITS))) %
           LT_SLOTS;
}

LT_INLINE bool lt_slot_is_used(size_t slot)
{
    return atomic_load_explicit(&lt_direct.used[slot / LT_SLOTS_IN_GROUP], memory_order_relaxed);
}

LT_INLINE union lt_entry lt_entry_in(size_t slot)
{
    return (union lt_entry){LT_UNLIKELY(!lt_slot_is_used(slot))
                                ? 0
                                : atomic_load_explicit(&lt_direct.slots[slot].entry, memory_order_relaxed)};
}

LT_INLINE bool lt_entry_is_for(union lt_entry entry, uintptr_t address)
{
    return entry.word && entry.window == address >> (LT_GRAIN_BITS + LT_SLOT_BITS) &&
           (uintptr_t)entry.odd << 4 == address % (1 << LT_GRAIN_BITS);
}

LT_INLINE struct lt_block lt_entry_block(union lt_entry entry, size_t slot)
{
    uintptr_t grain = (slot - lt_window_shift(entry.window)) % LT_SLOTS;

    return (struct lt_block){((uintptr_t)entry.window << LT_SLOT_BITS | grain) << LT_GRAIN_BITS |
                                 (uintptr_t)entry.odd << 4,
                             entry.size_plus_one - 1U, entry.site};
}

/* An empty entry if the block does not belong in this table. */
LT_INLINE union lt_entry lt_entry_for(uintptr_t address, size_t size, uint32_t site)
{
    if (LT_UNLIKELY(size >= (1 << LT_DIRECT_SIZE_BITS) - 1) || LT_UNLIKELY(address % 16) ||
        LT_UNLIKELY(!atomic_load_explicit(&lt_direct.open, memory_order_relaxed)))
        return (union lt_entry){0};
    return (union lt_entry){.live = 1,
                            .size_plus_one = size + 1,
                            .site = site,
                            .odd = address >> 4,
                            .window = address >> (LT_GRAIN_BITS + LT_SLOT_BITS)};
}

/* Fails if another thread has changed the slot. */
LT_INLINE bool lt_entry_replace(size_t slot, union lt_entry old, union lt_entry new)
{
    if (!lt_single_threaded())
        return atomic_compare_exchange_strong(&lt_direct.slots[slot].entry, &old.word, new.word);
    atomic_store_explicit(&lt_direct.slots[slot].entry, new.word, memory_order_relaxed);
    return true;
}

/* So that the slot arrives while the stack is hashed. */
LT_INLINE void lt_direct_prefetch(const void *address)
{
    __builtin_prefetch(lt_direct.slots + lt_slot_number((uintptr_t)address), 1);
}

/* The common case of lt_block_insert(). Returns false, with nothing done, in any other. */
LT_INLINE bool lt_direct_insert(uintptr_t address, size_t size, uint32_t site)
{
    size_t slot = lt_slot_number(address);
    union lt_entry new = lt_entry_for(address, size, site), old = lt_entry_in(slot);

    if (LT_UNLIKELY(!new.word) || LT_UNLIKELY(!lt_slot_is_used(slot)) || LT_UNLIKELY(old.live))
        return false;
    return lt_entry_replace(slot, old, new);
}

/* Returns the block's entry, or an empty one if the block is not here. */
LT_INLINE union lt_entry lt_direct_remove(uintptr_t address, struct lt_freeing freeing)
{
    size_t slot = lt_slot_number(address);
    union lt_entry old = lt_entry_in(slot), freed = old;
    union lt_packed_freeing packed = {.stack = freeing.stack,
                                      .scope = freeing.scope,
                                      .by_realloc = freeing.by_realloc,
                                      .forks = lt_direct.forks};

    freed.live = 0;
    if (LT_UNLIKELY(!old.live) || LT_UNLIKELY(!lt_entry_is_for(old, address)) ||
        LT_UNLIKELY(!lt_entry_replace(slot, old, freed)))
        return (union lt_entry){0};
    atomic_store_explicit(&lt_direct.slots[slot].freeing, packed.word, memory_order_relaxed);
    return old;
}
