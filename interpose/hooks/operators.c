#include "hooks/operators.h"

#include <malloc.h>
#include <stdlib.h>

/* What follows the size is an alignment, a nothrow_t, both or neither. Without memory the allocator's own
 * operator takes over, to call the new-handler or to throw. */
#define NEW(name, allocation)                                                                                \
    static void *real_##name;                                                                                \
    static void *hook_##name(size_t size, size_t second, size_t third)                                       \
    {                                                                                                        \
        void *block = allocation;                                                                            \
                                                                                                             \
        return block ? block : ((void *(*)(size_t, size_t, size_t))real_##name)(size, second, third);        \
    }

#define EACH_NEW(X, form)                                                                                    \
    X(_Z##form##m, malloc(size))                                                                             \
    X(_Z##form##mRKSt9nothrow_t, malloc(size))                                                               \
    X(_Z##form##mSt11align_val_t, memalign(second, size))                                                    \
    X(_Z##form##mSt11align_val_tRKSt9nothrow_t, memalign(second, size))

EACH_NEW(NEW, nw)
EACH_NEW(NEW, na)

static void hook_delete(void *block)
{
    free(block);
}

#define NEW_ENTRY(name, allocation) {#name, (void *)hook_##name, &real_##name},
#define DELETE_ENTRY(name) {name, (void *)hook_delete, NULL},
#define EACH_DELETE(form)                                                                                    \
    DELETE_ENTRY("_Z" form "Pv")                                                                             \
    DELETE_ENTRY("_Z" form "Pvm")                                                                            \
    DELETE_ENTRY("_Z" form "PvRKSt9nothrow_t")                                                               \
    DELETE_ENTRY("_Z" form "PvSt11align_val_t")                                                              \
    DELETE_ENTRY("_Z" form "PvmSt11align_val_t")                                                             \
    DELETE_ENTRY("_Z" form "PvSt11align_val_tRKSt9nothrow_t")

const struct lt_operator lt_operators[] = {EACH_NEW(NEW_ENTRY, nw) EACH_NEW(NEW_ENTRY, na) EACH_DELETE("dl")
                                               EACH_DELETE("da")};
