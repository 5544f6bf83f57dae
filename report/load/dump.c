#include "load/dump.h"

#include <string.h>

const void *dump_record(const struct dump *dump, lt_ref ref)
{
    return ref ? (const char *)dump->header + (uint64_t)ref * 8 : NULL;
}

lt_ref dump_ref(const struct dump *dump, const void *record)
{
    return (lt_ref)(((const char *)record - (const char *)dump->header) / 8);
}

const char *dump_string(const struct dump *dump, lt_ref ref)
{
    const struct lt_string_record *string = dump_record(dump, ref);

    return string ? string->text : NULL;
}

const struct lt_module_record *dump_module(const struct dump *dump, uint64_t frame)
{
    size_t number = LT_FRAME_TAG(frame);

    return number && number < LT_FRAME_HOOK ? dump->records[LT_MODULE].items[number - 1] : NULL;
}

const struct lt_location_record *dump_place(const struct dump *dump)
{
    static const struct lt_location_record unknown = {.rank = LT_NO_RANK};

    return dump->records[LT_LOCATION].count ? dump->records[LT_LOCATION].items[0] : &unknown;
}

struct lt_stack_context_record dump_context(const struct dump *dump, lt_ref stack)
{
    const struct lt_record *record = dump_record(dump, stack);

    return record && record->type == LT_STACK_CONTEXT ? *(const struct lt_stack_context_record *)record
                                                      : (struct lt_stack_context_record){.stack = stack};
}

static const struct lt_native_stack_record *pair_of(const struct dump *dump, lt_ref stack)
{
    stack = dump_context(dump, stack).stack;
    return MAP_GET(&dump->native_stacks, stack);
}

size_t dump_frames(const struct dump *dump, lt_ref stack, const uint64_t **frames)
{
    const struct lt_stack_record *record = dump_record(dump, dump_context(dump, stack).stack);
    struct lt_stack_parts parts = lt_stack_parts(record);

    *frames = record ? record->words : NULL;
    if (!parts.shared)
        return parts.own;
    uint64_t **whole = (uint64_t **)MAP_PLACE(dump->whole_stacks, record);
    if (!*whole) {
        uint64_t *end = *whole = memory_allocate((parts.own + parts.shared) * sizeof *end);

        for (size_t left = parts.own + parts.shared; record && left;) {
            struct lt_stack_parts next = lt_stack_parts(record);

            end = mempcpy(end, record->words + next.own + next.shared - left,
                          (left - next.shared) * sizeof *end);
            left = next.shared;
            record = dump_record(dump, next.trunk);
        }
    }
    *frames = *whole;
    return parts.own + parts.shared;
}

lt_ref dump_native_stack(const struct dump *dump, lt_ref stack)
{
    const struct lt_native_stack_record *record = pair_of(dump, stack);

    return record ? record->native : stack;
}

lt_ref dump_site_stack(const struct dump *dump, lt_ref stack)
{
    const struct lt_native_stack_record *record = pair_of(dump, stack);

    return record && record->head.type == LT_SMALL_BLOCK_STACK ? record->native : stack;
}

static uint64_t start_of(const void *dump)
{
    return ((const struct dump *)dump)->header->started;
}

struct list dumps_by_start(const struct list *dumps)
{
    struct list sorted = list_copy(dumps);

    list_sort_by(&sorted, start_of);
    return sorted;
}

uint64_t dump_sum_records(uint64_t sum, const struct lt_header *header)
{
    const struct lt_record *record;

    for (uint64_t at = header->size; at < header->used; at += record->size)
        sum = lt_checksum_record(sum, record = (const void *)((const char *)header + at));
    return sum;
}
