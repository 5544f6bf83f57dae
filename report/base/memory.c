#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define uthash_malloc(size) allocate(size)
#define uthash_free(memory, size) ((void)(memory))
#include <uthash.h>

enum {
    BLOCK_SIZE = 256 * 1024
};

struct block {
    struct block *earlier;
    max_align_t memory[];
};

struct map_entry {
    void *value;
    UT_hash_handle hh;
    char key[];
};

int failure_status = 2;

void out_of_memory(void)
{
    fputs("leaktrail: out of memory. Judge fewer dumps at once, or raise the memory limit.\n", stderr);
    exit(failure_status);
}

static void *new_block(size_t size)
{
    static struct block *blocks;
    struct block *block = calloc(1, sizeof *block + size);

    if (!block)
        out_of_memory();
    block->earlier = blocks;
    blocks = block;
    return block->memory;
}

void *resize(void *memory, size_t size)
{
    if (!(memory = realloc(memory, size)))
        out_of_memory();
    return memory;
}

void *allocate(size_t size)
{
    static char *next;
    static size_t left;

    size = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
#ifdef LT_SANITIZED
    return new_block(size); /* so that AddressSanitizer sees overruns */
#endif
    if (size > BLOCK_SIZE / 16)
        return new_block(size);
    if (size >= left) {
        next = new_block(BLOCK_SIZE);
        left = BLOCK_SIZE;
    }
    left -= size;
    next += size;
    return next - size;
}

void list_add(struct list *list, const void *item)
{
    if (list->count == list->capacity) {
        void **old = list->items;

        list->capacity = list->capacity ? list->capacity * 2 : 4;
        list->items = allocate(list->capacity * sizeof *old);
        if (old)
            memcpy(list->items, old, list->count * sizeof *old);
    }
    list->items[list->count++] = (void *)item;
}

struct numbered {
    void *item;
    size_t number;
};

struct comparison {
    int (*compare)(const void *, const void *);
};

static int compare_numbered(const void *left, const void *right, void *comparison)
{
    const struct numbered *a = left, *b = right;
    int order = ((const struct comparison *)comparison)->compare(a->item, b->item);

    return order ? order : (a->number > b->number) - (a->number < b->number);
}

void list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    struct numbered *numbered = allocate(list->count * sizeof *numbered);

    for (size_t i = 0; i < list->count; i++)
        numbered[i] = (struct numbered){list->items[i], i};
    qsort_r(numbered, list->count, sizeof *numbered, compare_numbered, &(struct comparison){compare});
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = numbered[i].item;
}

static struct map_entry *find(const struct map *map, const void *key, size_t size)
{
    struct map_entry *entry;

    HASH_FIND(hh, map->entries, key, size, entry);
    return entry;
}

void *map_get(const struct map *map, const void *key, size_t size)
{
    const struct map_entry *entry = find(map, key, size);

    return entry ? entry->value : NULL;
}

/* Left alone, uthash lets chains grow to ten entries, and in a large table each step is a cache miss. */
static void keep_chains_short(const struct map *map)
{
    UT_hash_table *table = map->entries->hh.tbl;

    if (table->num_items > table->num_buckets)
        HASH_EXPAND_BUCKETS(hh, table, unused);
}

void **map_place(struct map *map, const void *key, size_t size)
{
    struct map_entry *entry = find(map, key, size);

    if (!entry) {
        entry = allocate(sizeof *entry + size);
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR(hh, map->entries, entry->key, size, entry);
        keep_chains_short(map);
    }
    return &entry->value;
}

void *map_object(struct map *map, const void *key, size_t size, size_t object_size)
{
    void **place = map_place(map, key, size);

    if (!*place)
        *place = allocate(object_size);
    return *place;
}
