#include "core/signal_stack.h"

#include <sys/mman.h>

enum {
    /* The program's own handlers run on it too, if they ask for a signal stack and it has none. */
    SIZE = 256 * 1024
};

static _Thread_local void *ours;

static bool has_none(void)
{
    stack_t stack;

    return lt_signal_stack(NULL, &stack) && stack.ss_flags & SS_DISABLE;
}

void lt_signal_stack_give(void **memory)
{
    if (!has_none())
        return;
    /* Its lowest page is a guard. */
    if (!*memory && (*memory = lt_map(SIZE, -1, 0)))
        lt_protect((uintptr_t)*memory, lt_page_size(), PROT_NONE);
    if (*memory)
        lt_signal_stack(&(stack_t){.ss_sp = ours = *memory, .ss_size = SIZE}, NULL);
}

void lt_signal_stack_hide(bool changed, stack_t *old)
{
    if (ours && old && old->ss_sp == ours)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (ours && changed && has_none())
        lt_signal_stack(&(stack_t){.ss_sp = ours, .ss_size = SIZE}, NULL);
}
