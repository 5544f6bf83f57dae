#include "core/pool.h"

#include "core/trouble.h"

enum {
    GRAIN = 16,
    LARGEST = 1024,
    SLAB = 64 * 1024
};

static void *spare[LARGEST / GRAIN + 1];
static char *slab;
static size_t slab_left;

static void *pages(size_t size)
{
    void *memory = lt_map(size, -1, 0);

    if (!memory)
        lt_ledger_give_up(LT_TROUBLE_MEMORY, errno, NULL);
    return memory;
}

void *lt_alloc(size_t size)
{
    size_t class = (size + GRAIN - 1) / GRAIN;
    void *memory;

    LT_ASSERT_LOCKED();
    if (size > LARGEST)
        return pages(size);
    size = class * GRAIN;
    if ((memory = spare[class])) {
        spare[class] = *(void **)memory;
        return memset(memory, 0, size);
    }
    if (slab_left < size) {
        slab_left = 0;
        if (!(slab = pages(SLAB)))
            return NULL;
        slab_left = SLAB;
    }
    slab_left -= size;
    slab += size;
    return slab - size;
}

void lt_free(void *memory, size_t size)
{
    size_t class = (size + GRAIN - 1) / GRAIN;

    LT_ASSERT_LOCKED();
    if (size > LARGEST) {
        lt_unmap(memory, size);
    } else if (memory) {
        *(void **)memory = spare[class];
        spare[class] = memory;
    }
}

void *lt_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t larger = *capacity ? *capacity : 16;
    void *moved;

    if (wanted <= *capacity)
        return items;
    while (larger < wanted)
        larger *= 2;
    if (!(moved = lt_alloc(larger * item_size)))
        return NULL;
    if (items)
        memcpy(moved, items, *capacity * item_size);
    lt_free(items, *capacity * item_size);
    *capacity = larger;
    return moved;
}
