/* The common case of recording a small block and its release, which is compiled into the hooks as one
 * straight run. Nothing here changes errno. Each function returns false, with nothing done, in any other
 * case. */
#pragma once

#include "kinds/heap/direct_table.h"
#include "kinds/heap/heap.h"
#include "record/limits.h"
#include "record/scope.h"
#include "stack/cache.h"
#include "stack/caller.h"

/* Enters the guard without saving errno. */
LT_INLINE bool lt_hot_enter(enum lt_heap_call call)
{
    if (LT_UNLIKELY(lt_self.busy) || LT_UNLIKELY(!lt_heap_is_hot) || LT_UNLIKELY(!*lt_recording) ||
        LT_UNLIKELY(!lt_self.record) ||
        LT_UNLIKELY((atomic_load_explicit(&lt_scope_version, memory_order_relaxed) ^ lt_self.scope_version) |
                    atomic_load_explicit(&lt_balance_users, memory_order_relaxed)))
        return false;
    lt_self.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    __atomic_store_n(&lt_self.record->heap_call, call, __ATOMIC_RELAXED);
    return true;
}

LT_INLINE void lt_hot_leave(void)
{
    if (!LT_UNLIKELY(!*lt_recording))
        __atomic_store_n(&lt_self.record->heap_call, LT_NO_HEAP_CALL, __ATOMIC_RELAXED);
    lt_leave_errno_alone();
}

LT_INLINE bool lt_hot_allocated(const uintptr_t *frame, void *address, size_t size)
{
    if (LT_UNLIKELY(lt_self.owner.frame | lt_self.owner.stack | lt_self.lsan_disabled |
                    atomic_load_explicit(&lt_limits_on, memory_order_relaxed)))
        return false;
    lt_direct_prefetch(address);
    const struct lt_stack *stack =
        lt_python_is_loaded() ? lt_stack_known_in_python(frame) : lt_stack_guess(frame);
    if (LT_UNLIKELY(!stack) || LT_UNLIKELY(stack->cut == LT_CUT_IN_LIBRARY))
        return false;
    const struct lt_heap_site *site = atomic_load_explicit(&stack->heap_site, memory_order_acquire);
    if (LT_UNLIKELY(!site) ||
        LT_UNLIKELY((site->key.scope ^ lt_self.scope) | (site->key.allowance ^ lt_self.allowance) |
                    site->key.owner) ||
        LT_UNLIKELY(!lt_direct_insert((uintptr_t)address, size, site->number)))
        return false;
    lt_heap_count(site->member.total, size, 1);
    return true;
}

LT_INLINE bool lt_hot_freeing(void *address, uintptr_t caller)
{
    lt_ref stack = lt_known_stack_of_caller(caller);

    if (LT_UNLIKELY(!stack))
        return false;
    /* glibc will read the chunk's header, which can arrive while we wait for the slot. */
    __builtin_prefetch((const void *)((uintptr_t)address - sizeof(size_t)), 1);
    union lt_entry entry =
        lt_direct_remove((uintptr_t)address, (struct lt_freeing){stack, lt_self.scope, false});
    if (LT_UNLIKELY(!entry.word))
        return false;
    if (!LT_UNLIKELY(entry.site < lt_first_own_site))
        lt_heap_count(lt_heap_total(entry.site), entry.size_plus_one - 1U, UINT64_MAX);
    return true;
}
