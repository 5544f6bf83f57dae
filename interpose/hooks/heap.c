/* The malloc family. The C++ runtime's operator new and glibc's own allocations come through here too. */
#include <malloc.h>
#include <stdlib.h>

#include "core/options.h"
#include "hooks/optional.h"
#include "kinds/heap/annotations.h"
#include "kinds/heap/bad_free.h"
#include "kinds/heap/hot_path.h"
#include "kinds/mapping/registered.h"
#include "os/libc.h"
#include "record/owner.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"
#include "stack/caller.h"

enum {
    LOWEST_ADDRESS = 1 << 16,
    ALWAYS_CLEARED = 4096,       /* bytes of each block */
    CLEARED_BY_STACK = 32 << 20, /* bytes beyond those, in all the blocks from one stack */
};

static inline void note(enum lt_heap_call call)
{
    if (lt_self.record && *lt_recording)
        __atomic_store_n(&lt_self.record->heap_call, call, __ATOMIC_RELAXED);
}

/* The allocator may abort or fault, and the program's handler must then run as it would without us. */
static inline void before_real_call(void)
{
    if (LT_UNLIKELY(lt_self.deferring))
        lt_release_signals();
    errno = lt_self.saved_errno;
}

static inline bool enter(enum lt_heap_call call)
{
    if (!lt_heap_tracked || !lt_enter_quickly())
        return false;
    if (!lt_self.record) {
        lt_thread_record_make();
        before_real_call();
    }
    note(call);
    return true;
}

/* For a hook that has entered the guard. */
static inline bool fails(bool entered, enum lt_heap_call call)
{
    if (!lt_provoking || !entered)
        return false;
    bool is_failed = lt_provoke_decide(LT_HEAP, lt_heap_call_name(call), "ENOMEM");
    before_real_call();
    if (is_failed)
        errno = ENOMEM;
    return is_failed;
}

static inline void record_block(void *block, size_t size, const char *call, struct lt_stack *stack)
{
    lt_heap_allocated(block, size, call, stack);
    if (LT_UNLIKELY(lt_self.lsan_disabled))
        lt_block_ignore((uintptr_t)block);
}

static inline void leave(void)
{
    note(LT_NO_HEAP_CALL);
    lt_leave();
}

static inline void note_missed_free(const void *block)
{
    if (block && lt_heap_tracked)
        lt_direct_disable();
}

/* A program may never touch most of a large block, so one that makes thousands must not pay for their size. A
 * block that glibc has mapped, as a bit of its header says, is new memory. */
__attribute__((noinline)) static size_t end_of_clearing(const size_t *block, size_t from, size_t size,
                                                        struct lt_stack *stack)
{
    if (!lt_heap_foreign && block[-1] & 2)
        return from;
    if (!stack || size - from + stack->bytes_cleared > CLEARED_BY_STACK)
        return from + ALWAYS_CLEARED;
    stack->bytes_cleared += (uint32_t)(size - from);
    return size;
}

/* What an earlier block left in a new one would keep lost blocks reachable. Only words that could be
 * addresses are cleared, so an untouched page stays untouched, and MALLOC_PERTURB_ keeps its pattern. */
static inline void forget_old_pointers(void *block, size_t from, size_t size, struct lt_stack *stack)
{
    uintptr_t *words = block;
    size_t end =
        (size > from && size - from > ALWAYS_CLEARED ? end_of_clearing(block, from, size, stack) : size) /
        sizeof *words;

    for (size_t at = (from + sizeof *words - 1) / sizeof *words; at < end; at++)
        if (words[at] - LOWEST_ADDRESS < (UINT64_C(1) << 48) - LOWEST_ADDRESS)
            words[at] = 0;
}

/* The same without a branch for each word. The allocator's headers have touched a small block's pages. */
static inline void forget_in_small_block(void *block, size_t size)
{
    typedef uint64_t two_words __attribute__((vector_size(16), aligned(8)));
    uint64_t *last = (uint64_t *)block + size / 8 - 1;

    for (two_words *at = block, *end = at + size / 16; at < end; at++)
        *at &= ~((((*at - LOWEST_ADDRESS) >> 48) - 1) >> 16);
    if (size >= 8)
        *last &= ~((((*last - LOWEST_ADDRESS) >> 48) - 1) >> 16);
}

/* `frame` is the hook's, and `error` says why there is no block. */
__attribute__((noinline)) static void record_and_leave(const uintptr_t *frame, void *block, size_t size,
                                                       enum lt_heap_call call, int error)
{
    lt_keep_errno();
    if (block) {
        struct lt_stack *stack = lt_stack_of_block(frame, size);

        if (call != LT_REALLOC && call != LT_CALLOC)
            forget_old_pointers(block, 0, size, stack);
        record_block(block, size, lt_heap_call_name(call), stack);
    } else {
        lt_shortage(LT_HEAP, lt_heap_call_name(call), error ? error : errno, size);
    }
    leave();
}

LT_INLINE void *allocated(bool entered, void *block, size_t size, enum lt_heap_call call, int error)
{
    if (entered)
        record_and_leave(__builtin_frame_address(0), block, size, call, error);
    else if (lt_heap_tracked)
        lt_bad_free_allow(block);
    return block;
}

LT_INLINE void *allocated_hot(void *block, size_t size, enum lt_heap_call call)
{
    if (LT_UNLIKELY(!block) || LT_UNLIKELY(!lt_hot_allocated(__builtin_frame_address(0), block, size)))
        return allocated(true, block, size, call, 0);
    if (call == LT_MALLOC)
        forget_in_small_block(block, size);
    lt_hot_leave();
    return block;
}

__attribute__((noinline)) static void *malloc_cold(size_t size)
{
    bool entered = enter(LT_MALLOC);

    return allocated(entered, fails(entered, LT_MALLOC) ? NULL : REAL(malloc)(size), size, LT_MALLOC, 0);
}

LT_EXPORT void *malloc(size_t size)
{
    return lt_hot_enter(LT_MALLOC) ? allocated_hot(REAL(malloc)(size), size, LT_MALLOC) : malloc_cold(size);
}

__attribute__((noinline)) static void *calloc_cold(size_t count, size_t size)
{
    bool entered = enter(LT_CALLOC);

    return allocated(entered, fails(entered, LT_CALLOC) ? NULL : REAL(calloc)(count, size), count * size,
                     LT_CALLOC, 0);
}

LT_EXPORT void *calloc(size_t count, size_t size)
{
    return lt_hot_enter(LT_CALLOC) ? allocated_hot(REAL(calloc)(count, size), count * size, LT_CALLOC)
                                   : calloc_cold(count, size);
}

LT_EXPORT void *memalign(size_t alignment, size_t size)
{
    bool entered = enter(LT_MEMALIGN);

    return allocated(entered, fails(entered, LT_MEMALIGN) ? NULL : REAL(memalign)(alignment, size), size,
                     LT_MEMALIGN, 0);
}

LT_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    bool entered = enter(LT_ALIGNED_ALLOC);

    return allocated(entered, fails(entered, LT_ALIGNED_ALLOC) ? NULL : REAL(aligned_alloc)(alignment, size),
                     size, LT_ALIGNED_ALLOC, 0);
}

LT_EXPORT void *valloc(size_t size)
{
    bool entered = enter(LT_VALLOC);

    return allocated(entered, fails(entered, LT_VALLOC) ? NULL : REAL(valloc)(size), size, LT_VALLOC, 0);
}

LT_EXPORT void *pvalloc(size_t size)
{
    bool entered = enter(LT_PVALLOC);

    return allocated(entered, fails(entered, LT_PVALLOC) ? NULL : REAL(pvalloc)(size),
                     lt_round_to_pages(size), LT_PVALLOC, 0);
}

LT_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    bool entered = enter(LT_POSIX_MEMALIGN);
    int error = fails(entered, LT_POSIX_MEMALIGN) ? ENOMEM : REAL(posix_memalign)(block, alignment, size);

    allocated(entered, error ? NULL : *block, size, LT_POSIX_MEMALIGN, error);
    return error;
}

/* The allocator may abort, so what we suspect is written down first, and the call is made outside the guard.
 */
__attribute__((noinline)) static void *release_unknown(void *old, size_t size, bool by_realloc)
{
    struct lt_misuse_record *suspicion = lt_bad_free_check(old, by_realloc ? "realloc" : "free");
    struct lt_pending pending;
    void *block = NULL;

    /* A handler for the abort may allocate, and would overwrite the quicker note. */
    lt_pending_note(&pending, by_realloc ? "realloc" : "free", 0, 0);
    leave();
    if (by_realloc)
        block = REAL(realloc)(old, size);
    else
        REAL(free)(old);
    lt_pending_end(&pending);
    if (suspicion && lt_enter_memory()) {
        lt_misuse_settle(suspicion, 0);
        lt_leave();
    }
    return allocated(block && enter(LT_REALLOC), block, size, LT_REALLOC, 0);
}

/* glibc's reallocarray calls this. */
LT_EXPORT void *realloc(void *old, size_t size)
{
    struct lt_block record = {0};

    if (!enter(LT_REALLOC)) {
        note_missed_free(old);
        return allocated(false, REAL(realloc)(old, size), size, LT_REALLOC, 0);
    }
    if (size && fails(true, LT_REALLOC))
        return allocated(true, NULL, size, LT_REALLOC, 0);
    struct lt_stack *stack = lt_stack_of_block(__builtin_frame_address(0), size);
    if (old && !lt_heap_freeing(old, &record, stack, true))
        return release_unknown(old, size, true);
    before_real_call();
    /* A program may use all the room that glibc gave it. Of another allocator's, nothing is known. */
    size_t written = !old ? 0 : lt_heap_foreign ? size : LT_LIBC(malloc_usable_size)(old);
    void *block = REAL(realloc)(old, size);
    lt_keep_errno();
    if (block) {
        forget_old_pointers(block, written, size, stack);
        record_block(block, size, "realloc", stack);
    } else if (old && size) {
        lt_heap_restore(record);
    }
    if (!block && size)
        lt_shortage(LT_HEAP, "realloc", lt_self.saved_errno, size);
    lt_registered_freed(record.address, record.size, "realloc");
    leave();
    return block;
}

/* glibc never frees a value that setenv() was given, and pytest sets one for each test. So those blocks are
 * marked as inner. */
LT_EXPORT int setenv(const char *name, const char *value, int replace)
{
    const struct lt_stack *stack = NULL;
    struct lt_owner outer;

    if (enter(LT_NO_HEAP_CALL)) {
        stack = lt_stack_native();
        lt_leave();
    }
    lt_owner_push(&outer, 0, stack ? stack->ref : 0);
    int result = REAL(setenv)(name, value, replace);
    lt_owner_pop(&outer);
    return result;
}

__attribute__((noinline)) static void free_cold(void *block, uintptr_t return_address)
{
    struct lt_block record = {0};

    if (!block || !enter(LT_FREE)) {
        if (block && lt_heap_tracked && lt_self.busy && lt_self.deferred_count < LT_COUNT(lt_self.deferred)) {
            lt_defer_free(block, free);
        } else {
            note_missed_free(block);
            REAL(free)(block);
        }
        return;
    }
    lt_ref caller = lt_options.free_stacks ? 0 : lt_stack_of_caller(return_address);
    if ((caller && lt_heap_freeing_small(block, caller)) ||
        lt_heap_freeing(block, &record, lt_stack_native(), false)) {
        before_real_call();
        REAL(free)(block);
        lt_keep_errno();
        lt_registered_freed(record.address, record.size, "free");
        leave();
    } else {
        release_unknown(block, 0, false);
    }
}

LT_EXPORT void free(void *block)
{
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);

    if (block && lt_hot_enter(LT_FREE)) {
        bool is_recorded = lt_hot_freeing(block, caller);

        if (is_recorded)
            REAL(free)(block);
        lt_hot_leave();
        if (is_recorded)
            return;
    }
    free_cold(block, caller);
}

static void free_as_the_program_does(void *block)
{
    static void (*_Atomic programs_free)(void *); /* ours, unless its allocator comes before us */

    if (!programs_free)
        programs_free = (void (*)(void *))lt_symbol_from(lt_first_dso(), "free");
    programs_free(block);
}

/* C23 has these. An allocator that defines them would release blocks behind our back. */
void free_sized(void *block, size_t size)
{
    (void)size;
    free_as_the_program_does(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment;
    (void)size;
    free_as_the_program_does(block);
}
