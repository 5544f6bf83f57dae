/* The malloc family. C++'s operator new and glibc's own allocations come through here too. */
#include <malloc.h>
#include <stdlib.h>

#include "core/guard.h"
#include "core/libc.h"
#include "stack/stack.h"
#include "track/bad_free.h"
#include "track/heap.h"
#include "track/owner.h"
#include "track/registered.h"

static inline bool enter(void)
{
    return lt_heap_tracked && lt_enter_quickly();
}

static inline void *allocated(bool entered, void *block, size_t size, const char *call)
{
    if (entered) {
        lt_keep_errno();
        if (block)
            lt_heap_allocated(block, size, call, lt_stack_native());
        lt_leave();
    } else if (lt_heap_tracked) {
        lt_bad_free_excuse(block);
    }
    return block;
}

LT_EXPORT void *malloc(size_t size)
{
    bool entered = enter();

    return allocated(entered, REAL(malloc)(size), size, "malloc");
}

LT_EXPORT void *calloc(size_t count, size_t size)
{
    bool entered = enter();

    return allocated(entered, REAL(calloc)(count, size), count * size, "calloc");
}

LT_EXPORT void *memalign(size_t alignment, size_t size)
{
    bool entered = enter();

    return allocated(entered, REAL(memalign)(alignment, size), size, "memalign");
}

LT_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    bool entered = enter();

    return allocated(entered, REAL(aligned_alloc)(alignment, size), size, "aligned_alloc");
}

LT_EXPORT void *valloc(size_t size)
{
    bool entered = enter();

    return allocated(entered, REAL(valloc)(size), size, "valloc");
}

LT_EXPORT void *pvalloc(size_t size)
{
    bool entered = enter();

    return allocated(entered, REAL(pvalloc)(size), lt_round_to_pages(size), "pvalloc");
}

LT_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    bool entered = enter();
    int error = REAL(posix_memalign)(block, alignment, size);

    allocated(entered, error ? NULL : *block, size, "posix_memalign");
    return error;
}

/* The allocator may abort, so what we suspect is written down first, and the call is made outside the guard.
 */
__attribute__((noinline)) static void *release_unknown(void *old, size_t size, bool by_realloc)
{
    struct lt_misuse_record *suspicion = lt_bad_free_check(old, by_realloc ? "realloc" : "free");
    void *block = NULL;

    lt_leave();
    if (by_realloc)
        block = REAL(realloc)(old, size);
    else
        REAL(free)(old);
    if (suspicion && lt_enter_memory()) {
        lt_misuse_settle(suspicion, 0);
        lt_leave();
    }
    return allocated(block && enter(), block, size, "realloc");
}

/* glibc's reallocarray calls this. */
LT_EXPORT void *realloc(void *old, size_t size)
{
    struct lt_block record = {0};
    struct lt_stack *stack;
    void *block;

    if (!enter())
        return allocated(false, REAL(realloc)(old, size), size, "realloc");
    stack = lt_stack_native();
    if (old && !lt_heap_freeing(old, &record, stack, true))
        return release_unknown(old, size, true);
    errno = lt_self.saved_errno;
    block = REAL(realloc)(old, size);
    lt_keep_errno();
    if (block)
        lt_heap_allocated(block, size, "realloc", stack);
    else if (old && size)
        lt_heap_restore(record);
    lt_registered_freed(record.address, record.size, "realloc");
    lt_leave();
    return block;
}

/* glibc keeps every value that it is given, and pytest sets one for each test. That is glibc's own memory. */
LT_EXPORT int setenv(const char *name, const char *value, int replace)
{
    const struct lt_stack *stack = NULL;
    struct lt_owner outer;
    int result;

    if (enter()) {
        stack = lt_stack_native();
        lt_leave();
    }
    lt_owner_push(&outer, 0, stack ? stack->ref : 0);
    result = REAL(setenv)(name, value, replace);
    lt_owner_pop(&outer);
    return result;
}

LT_EXPORT void free(void *block)
{
    struct lt_block record;

    if (!block || !enter()) {
        if (block && lt_heap_tracked && lt_self.busy && lt_self.deferred_count < LT_COUNT(lt_self.deferred))
            lt_defer_free(block);
        else
            REAL(free)(block);
    } else if (lt_heap_freeing(block, &record, lt_stack_native(), false)) {
        errno = lt_self.saved_errno;
        REAL(free)(block);
        lt_keep_errno();
        lt_registered_freed(record.address, record.size, "free");
        lt_leave();
    } else {
        release_unknown(block, 0, false);
    }
}
