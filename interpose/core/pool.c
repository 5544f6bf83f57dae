#include "core/pool.h"

#include "core/trouble.h"

enum {
    GRAIN = 16,
    LARGEST = 4200, /* a page and a header */
    FIRST_SLAB = 16 * 1024,
    LARGEST_SLAB = 64 * 1024,
};

static void *spare[LARGEST / GRAIN + 2];
static char *slab;
static size_t slab_left, slab_size;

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
        slab_size = !slab_size ? FIRST_SLAB : slab_size < LARGEST_SLAB ? 2 * slab_size : slab_size;
        if (!(slab = pages(slab_size)))
            return NULL;
        lt_populate(slab, slab_left = slab_size);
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
