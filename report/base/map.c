#include "base/map.h"

#define uthash_malloc(size) memory_allocate(size)
#define uthash_free(memory, size) ((void)(memory))
#include <uthash.h>

struct map_entry {
    void *value;
    UT_hash_handle hh;
    char key[];
};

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
        entry = memory_allocate(sizeof *entry + size);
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
        *place = memory_allocate(object_size);
    return *place;
}

bool map_add(struct map *map, const void *key, size_t size)
{
    void **place = map_place(map, key, size);
    bool is_new = !*place;

    *place = map;
    return is_new;
}
