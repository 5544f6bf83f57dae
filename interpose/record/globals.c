#include "record/globals.h"

#include "core/ledger.h"
#include "core/libraries.h"
#include "core/options.h"
#include "os/image.h"
#include "record/provoke.h"
#include "stack/context.h"

enum {
    MAX_SEARCHED = 1 << 20,
    NEAR = 4, /* frames */
};

/* libc's own functions, such as fopen, have an owner too, and are no library's. */
static const struct link_map *acquirer_of(const struct lt_handle_record *record)
{
    const struct lt_stack_record *stack = lt_stack_record_at(record->acquired.stack);
    bool of_any_code = lt_options.fail_at || record->kind == LT_TLS_KEY;

    if (!(lt_any_library_loaded || of_any_code) || !lt_frame_count(stack) ||
        LT_FRAME_TAG(lt_frame_at(stack, 0)) >= LT_FRAME_HOOK)
        return NULL;
    const struct link_map *map = lt_dso_at(LT_FRAME_VALUE(lt_frame_at(stack, 0)));
    return map && (of_any_code || lt_library_flags(map) ||
                   (record->owner && record->owner != record->acquired.stack))
               ? map
               : NULL;
}

unsigned lt_count_words_within(uintptr_t start, size_t length, struct lt_range values, size_t size)
{
    uintptr_t end = start + (length < MAX_SEARCHED ? length : MAX_SEARCHED);
    unsigned count = 0;

    for (uintptr_t at = (start + size - 1) & -size, next; at + size <= end; at = next) {
        next = (at | (lt_page_size() - 1)) + 1;
        for (bool is_readable = lt_readable(at); is_readable && at < next && at + size <= end; at += size)
            count +=
                lt_within(values, size == sizeof(uint32_t) ? *(const uint32_t *)at : *(const uint64_t *)at);
    }
    return count;
}

unsigned lt_count_words(uintptr_t start, size_t length, uint64_t value, size_t size)
{
    return lt_count_words_within(start, length, (struct lt_range){value, value + 1}, size);
}

unsigned lt_count_in_globals(const struct lt_handle_record *record, uint64_t value, size_t size)
{
    const struct link_map *map = acquirer_of(record);
    struct lt_image image;
    unsigned count = 0;

    if (!map || !lt_image_of(map, &image))
        return 0;
    for (const Elf64_Phdr *segment = image.segments; segment < image.segments + image.segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            count += lt_count_words(map->l_addr + segment->p_vaddr, segment->p_memsz, value, size);
    return count;
}

bool lt_may_be_kept(const struct lt_handle_record *record)
{
    return !(record->flags & LT_REACHABLE) && acquirer_of(record);
}

static bool has_frame(const struct lt_stack_record *stack, uint64_t frame)
{
    for (size_t i = 0; i < lt_frame_count(stack); i++)
        if (lt_frame_at(stack, i) == frame)
            return true;
    return false;
}

bool lt_stacks_are_near(lt_ref one, lt_ref other)
{
    const struct lt_stack_record *a = lt_stack_record_at(one), *b = lt_stack_record_at(other),
                                 *failed = lt_stack_record_at(lt_failed_stack);

    for (size_t i = 1; failed && i < lt_frame_count(a); i++)
        if (has_frame(b, lt_frame_at(a, i)) && !has_frame(failed, lt_frame_at(a, i)))
            return true;
    for (size_t i = 1; i < NEAR && i < lt_frame_count(a); i++)
        for (size_t j = 1; j < NEAR && j < lt_frame_count(b); j++)
            if (lt_frame_at(a, i) == lt_frame_at(b, j))
                return true;
    return false;
}
