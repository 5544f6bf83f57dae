#include "base/list.h"

#include <stdlib.h>

void list_add(struct list *list, const void *item)
{
    if (list->count == list->capacity) {
        void **old = list->items;

        list->capacity = list->capacity ? list->capacity * 2 : 4;
        list->items = memory_allocate(list->capacity * sizeof *old);
        if (old)
            memcpy(list->items, old, list->count * sizeof *old);
    }
    list->items[list->count++] = (void *)item;
}

void list_add_all(struct list *list, const struct list *more)
{
    for (size_t i = 0; i < more->count; i++)
        list_add(list, more->items[i]);
}

struct list list_copy(const struct list *list)
{
    struct list copy = {0};

    list_add_all(&copy, list);
    return copy;
}

bool list_has(const struct list *list, const void *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == item)
            return true;
    return false;
}

struct numbered {
    void *item;
    size_t number;
};

struct order {
    int (*compare)(const void *, const void *);
    uint64_t (*key)(const void *);
};

static int compare_numbered(const void *left, const void *right, void *context)
{
    const struct numbered *a = left, *b = right;
    const struct order *by = context;
    int order = by->key ? COMPARE(by->key(a->item), by->key(b->item)) : by->compare(a->item, b->item);

    return order ? order : COMPARE(a->number, b->number);
}

static void sort(struct list *list, struct order order)
{
    struct numbered *numbered = memory_allocate(list->count * sizeof *numbered);

    for (size_t i = 0; i < list->count; i++)
        numbered[i] = (struct numbered){list->items[i], i};
    qsort_r(numbered, list->count, sizeof *numbered, compare_numbered, &order);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = numbered[i].item;
}

void list_sort(struct list *list, int (*compare)(const void *, const void *))
{
    sort(list, (struct order){.compare = compare});
}

void list_sort_by(struct list *list, uint64_t (*key)(const void *))
{
    sort(list, (struct order){.key = key});
}

size_t list_count_below(const struct list *list, uint64_t (*key)(const void *), uint64_t limit)
{
    size_t low = 0, high = list->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (key(list->items[middle]) < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
