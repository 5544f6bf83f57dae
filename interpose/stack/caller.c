#include "stack/caller.h"

#include "stack/modules.h"

_Atomic uint64_t lt_callers[1 << LT_CALLER_INDEX_BITS];

lt_ref lt_caller_learn(uintptr_t address)
{
    static atomic_bool is_populated;

    if (!atomic_exchange(&is_populated, true))
        lt_populate(lt_callers, sizeof lt_callers);
    unsigned tag = lt_module_tag(address - 1);
    lt_ref ref =
        tag == LT_FRAME_HOOK ? 0 : lt_stack_store(&(uint64_t){LT_FRAME(tag, LT_FRAME_VALUE(address))}, 1);

    atomic_store_explicit(&lt_callers[address % LT_COUNT(lt_callers)],
                          address >> LT_CALLER_INDEX_BITS << LT_CALLER_REF_BITS | ref, memory_order_relaxed);
    return ref;
}

/* A write would make a forked child copy the page. */
void lt_callers_forget(void)
{
    for (size_t i = 0; i < LT_COUNT(lt_callers); i++)
        if (atomic_load_explicit(&lt_callers[i], memory_order_relaxed))
            atomic_store_explicit(&lt_callers[i], 0, memory_order_relaxed);
}
