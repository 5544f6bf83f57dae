/* What the scan starts from. Our own tables, the allocator's state, freed blocks and dead stack are not
 * among it. */

#include "core/guard.h"
#include "kinds/heap/heap.h"
#include "kinds/mapping/mappings.h"
#include "os/image.h"
#include "os/libc.h"
#include "scan/scan.h"
#include "scan/stop.h"
#include "scan/ways.h"
#include "stack/cfi.h"

static void mark_span(uintptr_t start, uintptr_t end)
{
    if (start < end)
        lt_mark_from((const void *)start, end - start);
}

static void mark_globals(const struct link_map *glibc)
{
    struct lt_image image;

    for (const struct link_map *map = lt_first_dso(); map; map = map->l_next) {
        if (map == lt_own_dso() || !lt_image_of(map, &image))
            continue;
        enum lt_reading reading = map == glibc                             ? LT_READ_ALLOCATOR
                                  : lt_within(image.range, _r_debug.r_brk) ? LT_READ_LOADER
                                                                           : LT_READ_ANY;
        for (size_t i = 0; i < image.segment_count; i++) {
            const Elf64_Phdr *segment = &image.segments[i];

            if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
                lt_mark_reading((void *)(map->l_addr + segment->p_vaddr), segment->p_memsz, reading);
        }
    }
}

/* The array may be our own copy, in which setenv() has replaced entries. */
static void mark_environment(void)
{
    size_t count = 0;

    while (environ && environ[count])
        count++;
    lt_mark_from((const void *)environ, count * sizeof *environ);
}

/* Libraries that were loaded later have theirs in the loader's allocations. */
static void mark_thread_locals(uintptr_t thread_pointer)
{
    struct lt_range area = lt_thread_area(thread_pointer);

    mark_span(area.start, area.end);
}

static void mark_stack(const struct lt_maps *maps, uintptr_t sp, struct lt_range stack)
{
    const struct lt_area *area = lt_maps_from(maps, sp);

    if (lt_within(stack, sp)) {
        mark_span(sp, stack.end);
        return;
    }
    /* A fibre, a signal stack, or a thread that did not start through our hook. */
    mark_span(stack.start, stack.end);
    if (lt_is_scanned_memory(sp))
        lt_mark_from(&sp, sizeof sp);
    else if (area && lt_within(area->range, sp) && !lt_within(lt_own_memory(), sp))
        mark_span(sp, area->range.end);
}

static bool step_out(struct lt_registers *registers)
{
    const struct lt_registers inner = *registers;
    struct lt_cfi_row row;

    if (!lt_cfi_find(inner.value[LT_RA] - 1, &row) || (row.cfa != LT_CFA_SP && row.cfa != LT_CFA_BP))
        return false;
    registers->sp = (row.cfa == LT_CFA_SP ? inner.sp : inner.value[LT_BP]) + (uintptr_t)row.cfa_offset;
    for (int i = 0; i < LT_REGISTERS; i++)
        if (row.saved[i] == LT_SAVE_AT_CFA)
            registers->value[i] = *(const uintptr_t *)(registers->sp + (uintptr_t)row.offset[i]);
    registers->value[LT_RA] = lt_plain_address(registers->value[LT_RA]);
    return row.saved[LT_RA] == LT_SAVE_AT_CFA;
}

/* exit()'s frames lie over dead stack, whose stale pointers would hide leaks. So this thread's roots begin
 * with the caller of exit(), and the registers that it had. */
__attribute__((noinline)) static void mark_exiting_thread(const struct lt_maps *maps,
                                                          const struct link_map *glibc)
{
    const Elf64_Sym *symbol = lt_find_symbol(glibc, "exit");
    struct lt_range exit_code = {glibc->l_addr + symbol->st_value,
                                 glibc->l_addr + symbol->st_value + symbol->st_size};
    struct lt_registers here = {0}, caller;
    bool found = false;

    lt_registers_here(&here);
    caller = here;
    for (int depth = 0; depth < 16 && !found; depth++) {
        bool in_exit = lt_within(exit_code, caller.value[LT_RA] - 1);

        if (!step_out(&caller))
            break;
        found = in_exit;
    }
    if (!found)
        caller = here;
    lt_mark_from(&caller, sizeof caller);
    mark_stack(maps, caller.sp, lt_self.stack);
}

/* With heap blocks unknown, any of the allocator's memory may hold the pointer to a mapping. */
static void mark_untracked_memory(const struct lt_maps *maps)
{
    for (const struct lt_area *area = maps->areas; area < maps->areas + maps->count; area++) {
        uintptr_t at = area->range.start;

        if (!area->anonymous || !area->writable || lt_within(lt_own_memory(), at) ||
            lt_within(area->range, (uintptr_t)__builtin_frame_address(0)))
            continue;
        while (at < area->range.end) {
            const struct lt_mapping *tracked = lt_mapping_from(at);
            bool inside = tracked && tracked->range.start < area->range.end;

            mark_span(at, inside ? tracked->range.start : area->range.end);
            at = inside ? tracked->range.end : area->range.end;
        }
    }
}

void lt_mark_roots(const struct lt_maps *maps)
{
    const struct link_map *glibc = lt_glibc();

    mark_globals(glibc);
    mark_environment();
    lt_ways_leave_thread(lt_self_id());
    mark_exiting_thread(maps, glibc);
    mark_thread_locals(lt_thread_pointer());

    for (const struct lt_stopped *thread = lt_stopped_threads(); thread; thread = thread->next) {
        lt_ways_leave_thread((uint32_t)thread->id);
        if (thread->sp)
            mark_stack(maps, thread->sp - LT_RED_ZONE, thread->stack);
        if (thread->context) {
            lt_context_registers(thread->context, lt_mark_from);
            mark_thread_locals(thread->thread_pointer);
        }
    }
    lt_ways_leave_thread(0);
    if (!lt_heap_tracked)
        mark_untracked_memory(maps);
}
