/* A growing array of pointers. */
#pragma once

#include "base/memory.h"

struct list {
    void **items;
    size_t count, capacity;
};

/* It lasts to the end of the block. */
#define LIST_OF(item) ((struct list){(void *[]){(void *)(item)}, 1, 1})
/* A list of pids or ranks holds the numbers themselves. */
#define AS_ITEM(number) ((void *)(intptr_t)(number))
#define AS_NUMBER(item) ((int)(intptr_t)(item))

/* Declares `item`, and its index as `item`_at. Items may be added during the loop. The outer loop runs once.
 */
#define FOR_EACH(type, item, list)                                                                           \
    for (__typeof__(type)(item) = NULL, item##_once = (void *)1; item##_once; item##_once = NULL)            \
        for (size_t item##_at = 0; item##_at < (list).count && ((item) = (list).items[item##_at], true);     \
             item##_at++)

void list_add(struct list *list, const void *item);
void list_add_all(struct list *list, const struct list *more);
struct list list_copy(const struct list *list);
bool list_has(const struct list *list, const void *item);
/* `compare` and `key` get the items themselves. The order of equal ones is kept. */
void list_sort(struct list *list, int (*compare)(const void *, const void *));
void list_sort_by(struct list *list, uint64_t (*key)(const void *));
/* For a list that is sorted by `key`. */
size_t list_count_below(const struct list *list, uint64_t (*key)(const void *), uint64_t limit);
