/* A hash table from any bytes to a pointer. Keys are copied. */
#pragma once

#include "base/memory.h"

struct map {
    struct map_entry *entries;
};

void *map_get(const struct map *map, const void *key, size_t size);
/* The value's place, which holds NULL if the key is new. */
void **map_place(struct map *map, const void *key, size_t size);
/* The value, which is made as zeroed memory if the key is new. */
void *map_object(struct map *map, const void *key, size_t size, size_t object_size);
/* For a map that is used as a set. Returns whether the key is new. */
bool map_add(struct map *map, const void *key, size_t size);

/* The same, where the key is all the bytes of a variable. */
#define MAP_GET(map, key) map_get(map, &(key), sizeof(__typeof__(key)))
#define MAP_PLACE(map, key) map_place(map, &(key), sizeof(__typeof__(key)))
#define MAP_OBJECT(map, key, type) ((type *)map_object(map, &(key), sizeof(__typeof__(key)), sizeof(type)))
#define MAP_ADD(map, key) map_add(map, &(key), sizeof(__typeof__(key)))
