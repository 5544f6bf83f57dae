/* A map from one non-zero word to another that is read without a lock. Writers hold lt_lock(). */
#pragma once

#include "os/os.h"

struct lt_index_table {
    size_t mask, count;
    struct lt_index_slot {
        _Atomic uint64_t key, value;
    } slots[];
};

struct lt_index {
    struct lt_index_table *_Atomic table;
};

static inline size_t lt_index_home(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Returns zero for a missing key. */
static inline uint64_t lt_index_get(struct lt_index *index, uint64_t key)
{
    struct lt_index_table *table = index->table;

    for (size_t at = lt_index_home(key); table; at++) {
        struct lt_index_slot *slot = &table->slots[at & table->mask];
        uint64_t found = slot->key;

        if (found == key) {
            uint64_t value = slot->value;

            return slot->key == key ? value : 0; /* lt_index_clear() may have come between */
        }
        if (!found)
            break;
    }
    return 0;
}

void lt_index_put(struct lt_index *index, uint64_t key, uint64_t value);
void lt_index_clear(struct lt_index *index);

/* Forgets everything without touching the memory, which a forked child would have to copy. */
static inline void lt_index_abandon(struct lt_index *index)
{
    index->table = NULL;
}
