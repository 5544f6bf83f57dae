#include "kinds/mapping/registered.h"

#include "core/pool.h"
#include "record/misuse.h"

/* Ranges overlap, so they are sorted by start within classes of size. One that reaches an address then starts
 * at most its class's size before it. */
static struct size_class {
    struct registration {
        struct lt_range range;
        const struct lt_handle_record *record;
        uint64_t epoch;
    } * items;
    size_t count, capacity;
} classes[64];
static atomic_size_t total;

static struct size_class *class_of(struct lt_range range)
{
    return &classes[63 - __builtin_clzll(range.end - range.start)];
}

/* The first that is not before this start and record. */
static size_t position(const struct size_class *class, uintptr_t start, const struct lt_handle_record *record)
{
    size_t low = 0, high = class->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct registration *item = &class->items[middle];

        if (item->range.start < start ||
            (item->range.start == start && (uintptr_t)item->record < (uintptr_t)record))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remove_at(struct size_class *class, size_t at)
{
    memmove(class->items + at, class->items + at + 1, (--class->count - at) * sizeof *class->items);
    total--;
}

void lt_registered_add(struct lt_range range, const struct lt_handle_record *record, uint64_t epoch)
{
    struct size_class *class = class_of(range);
    struct registration *items = lt_grow(class->items, &class->capacity, class->count + 1, sizeof *items);

    if (!items)
        return;
    class->items = items;
    size_t at = position(class, range.start, record);
    memmove(items + at + 1, items + at, (class->count++ - at) * sizeof *items);
    items[at] = (struct registration){range, record, epoch};
    total++;
}

void lt_registered_remove(struct lt_range range, const struct lt_handle_record *record)
{
    struct size_class *class = class_of(range);
    size_t at = position(class, range.start, record);

    if (at < class->count && class->items[at].record == record)
        remove_at(class, at);
}

/* Each registration is reported once, and then dropped. */
static void report_overlapping(struct lt_range gone, uint64_t epoch, const char *call, bool ask_kernel)
{
    for (unsigned bits = 0; total && gone.start < gone.end && bits < LT_COUNT(classes); bits++) {
        struct size_class *class = &classes[bits];
        uintptr_t reach = (UINT64_C(2) << bits) - 1;
        size_t at = position(class, gone.start > reach ? gone.start - reach : 0, NULL);

        while (at < class->count && class->items[at].range.start < gone.end) {
            const struct registration *item = &class->items[at];

            if (item->range.end <= gone.start || item->epoch > epoch || item->record->flags & LT_RELEASING ||
                (ask_kernel && !lt_has_hole(item->range))) {
                at++;
                continue;
            }
            struct lt_misuse_record draft = lt_misuse_draft(LT_UNMAPPED_REGISTERED, item->record->kind,
                                                            item->record->id, item->record, call);
            lt_misuse_confirm(&draft);
            remove_at(class, at);
        }
    }
}

void lt_registered_unmapped(struct lt_range range, uint64_t epoch, const char *call)
{
    report_overlapping(range, epoch, call, false);
}

void lt_registered_check_block(struct lt_range block, const char *call)
{
    if (!total)
        return;
    lt_lock();
    report_overlapping(block, UINT64_MAX, call, true);
    lt_unlock();
}

void lt_registered_after_fork(void)
{
    for (size_t i = 0; total && i < LT_COUNT(classes); i++)
        classes[i].count = 0;
    total = 0;
}
