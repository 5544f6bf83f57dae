/* libunwind is loaded only on request, and privately. It opens a pipe that the program can see, takes the
 * loader's lock, and if loaded globally can take C++ exceptions over from libgcc. */
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>

#include "os/arch.h"
#include "os/libc.h"
#include "stack/cfi.h"
#include "stack/modules.h"
#include "stack/trace.h"

#define QUOTE(name) #name
#define FIND(library, name) ((__typeof__(name) *)REAL(dlsym)(library, QUOTE(name)))

#if LT_LIBUNWIND_INLINE_CONTEXT
#define get_context unw_tdep_getcontext
#else
static __typeof__(unw_tdep_getcontext) *get_context;
#endif
static __typeof__(unw_init_local) *init_local;
static __typeof__(unw_step) *step;
static __typeof__(unw_get_reg) *get_register;

bool lt_libunwind_load(void)
{
    void *library = REAL(dlopen)("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    __typeof__(unw_set_caching_policy) *set_caching;
    unw_addr_space_t *space;

    if (!library)
        return false;
#if !LT_LIBUNWIND_INLINE_CONTEXT
    if (!(get_context = FIND(library, unw_tdep_getcontext)))
        return false;
#endif
    init_local = FIND(library, unw_init_local);
    step = FIND(library, unw_step);
    get_register = FIND(library, unw_get_reg);
    set_caching = FIND(library, unw_set_caching_policy);
    space = FIND(library, unw_local_addr_space);
    if (!init_local || !step || !get_register || !set_caching || !space)
        return false;
    /* Its cache outlives dlclose. */
    if (set_caching(*space, UNW_CACHE_NONE) != 0)
        return false;
    /* A step from an address without rules checks memory, for which it opens its pipe. That then counts as
     * inherited. */
    unw_context_t context;
    unw_cursor_t cursor;
    uintptr_t frame[4] = {0};
    if (get_context(&context) == 0) {
        *(uintptr_t *)((char *)&context + LT_CONTEXT_IP) = (uintptr_t)frame;
        if (init_local(&cursor, &context) == 0)
            step(&cursor);
    }
    return true;
}

/* Not unw_is_signal_frame(), which knows the answer only while the cache is on. */
static bool is_signal_trampoline(uintptr_t address)
{
    struct lt_cfi_row row;

    return lt_is_bare_trampoline(address, lt_readable) ||
           (lt_cfi_find(address - 1, &row) && row.signal_frame);
}

/* No call returns to a function's first byte: makecontext put it there. libunwind may guess on from it. */
static bool is_end_of_fibre(uintptr_t address)
{
    struct lt_cfi_row row;

    return !lt_cfi_find(address - 1, &row) && lt_cfi_find(address, &row);
}

void lt_libunwind_walk(struct lt_trace *trace)
{
    unw_context_t context;
    unw_cursor_t cursor;
    bool interrupted = false;

    if (get_context(&context) != 0 || init_local(&cursor, &context) != 0)
        return;
    for (int steps = 0; steps < LT_MAX_STEPS && step(&cursor) > 0; steps++) {
        unw_word_t ip, sp;

        if (get_register(&cursor, UNW_REG_IP, &ip) != 0 || get_register(&cursor, UNW_REG_SP, &sp) != 0)
            break;
        ip += interrupted;
        if (!lt_trace_add(trace, lt_module_tag(ip - 1), ip, sp))
            break;
        trace->in_signal_handler |= interrupted = is_signal_trampoline(ip);
        if (!interrupted && is_end_of_fibre(ip))
            break;
    }
}
