/* Memory and containers. The command builds one result and exits, so nothing is freed on the way. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NEW(type) ((type *)allocate(sizeof(type)))

/* The status with which the command exits when it runs out of memory. */
extern int failure_status;
_Noreturn void out_of_memory(void);

/* Zeroed memory. Never returns NULL. */
__attribute__((returns_nonnull)) void *allocate(size_t size);
/* realloc(), for the little that is freed. Never returns NULL. */
__attribute__((returns_nonnull)) void *resize(void *memory, size_t size);

struct list {
    void **items;
    size_t count, capacity;
};

void list_add(struct list *list, const void *item);
/* `compare` gets the items themselves. The order of equal ones is kept. */
void list_sort(struct list *list, int (*compare)(const void *, const void *));

/* `variable` is declared by the caller. Items may be added during the loop. */
#define FOR_EACH(variable, list)                                                                             \
    for (size_t variable##_at = 0;                                                                           \
         variable##_at < (list).count && ((variable) = (list).items[variable##_at], true); variable##_at++)

/* From any bytes to a pointer. Keys are copied. */
struct map {
    struct map_entry *entries;
};

void *map_get(const struct map *map, const void *key, size_t size);
/* The value's place, which holds NULL if the key is new. */
void **map_place(struct map *map, const void *key, size_t size);
/* The value, which is made as zeroed memory if the key is new. */
void *map_object(struct map *map, const void *key, size_t size, size_t object_size);
