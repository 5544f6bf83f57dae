#include "stack/stack.h"

#include "core/index.h"
#include "core/ledger.h"
#include "core/libraries.h"
#include "core/options.h"
#include "core/pool.h"
#include "core/text.h"
#include "os/arch.h"
#include "os/image.h"
#include "stack/cache.h"
#include "stack/modules.h"
#include "stack/python/frames.h"
#include "stack/quick_hash.h"
#include "stack/trace.h"
#include "stack/tree.h"

static struct lt_index stacks, copies, small_block_stacks;

struct lt_stack lt_no_stack;
atomic_bool lt_spares_interpreter;

/* Where code has no unwind tables both can only guess, so the comparison ends there. */
__attribute__((noinline)) static void check(const struct lt_trace *trace)
{
    uint64_t frames[LT_MAX_FRAMES] = {0};
    struct lt_trace reference = {trace->hidden_tag, .limit = LT_MAX_FRAMES, .frames = frames};
    char message[100];

    lt_libunwind_walk(&reference);
    for (unsigned i = 0; i < LT_MAX_FRAMES && (i < trace->count || i < reference.count); i++) {
        uint64_t ours = i < trace->count ? trace->frames[i] : 0, theirs = reference.frames[i];

        if (ours != theirs) {
            lt_format(message, sizeof message, "frame %u is %016lx and libunwind has %016lx, after %016lx", i,
                      ours, theirs, i ? reference.frames[i - 1] : 0);
            lt_ledger_trouble(LT_TROUBLE_UNWIND, 0, message);
        }
        if (ours != theirs || LT_FRAME_TAG(ours) == 0)
            return;
    }
}

static inline void unwind(struct lt_trace *trace)
{
    if (lt_options.unwinder == LT_UNWIND_LIBUNWIND && !trace->start) {
        lt_libunwind_walk(trace);
        return;
    }
    lt_walk(trace);
    if (lt_options.unwinder == LT_UNWIND_CHECK && !trace->start)
        check(trace);
}

/* A stack is long enough if half of it lies beyond the library. One that begins in the program, as in a
 * callback, is left as it is, so that its site stays the same. */
static enum lt_cut cut_of(const uint64_t *frames, unsigned count)
{
    int last = -1;

    if (count != LT_MAX_FRAMES || !lt_any_library_loaded)
        return LT_NOT_CUT;
    for (int i = 0; i < LT_MAX_FRAMES; i++) {
        const struct link_map *map =
            LT_FRAME_TAG(frames[i]) < LT_FRAME_HOOK ? lt_dso_at(LT_FRAME_VALUE(frames[i])) : NULL;

        if (LT_FRAME_TAG(frames[i]) == LT_FRAME_HOOK || (map && lt_library_flags(map)))
            last = i;
        else if (last < 0 && (LT_FRAME_TAG(frames[i]) == LT_FRAME_PYTHON || map == lt_first_dso() ||
                              (map && lt_python_is_interpreter(map))))
            return LT_NOT_CUT;
    }
    return last < 0 ? LT_CUT_IF_TRACKED : last >= LT_MAX_FRAMES / 2 ? LT_CUT_IN_LIBRARY : LT_NOT_CUT;
}

static bool needs_more_frames(const struct lt_stack *stack)
{
    return stack && stack->cut && (stack->cut == LT_CUT_IN_LIBRARY || lt_self.owner.frame);
}

/* A stack is known by its 64-bit hash. With another `variant`, the same frames get a record of their own. */
static struct lt_stack *intern(const uint64_t *frames, unsigned count, uint64_t variant)
{
    uint64_t key = lt_hash(variant, frames, count * sizeof *frames) | 1;
    struct lt_stack *stack = (struct lt_stack *)lt_index_get(&stacks, key);

    if (stack)
        return stack;
    lt_lock();
    if (!(stack = (struct lt_stack *)lt_index_get(&stacks, key)) && (stack = lt_alloc(sizeof *stack))) {
        stack->ref = lt_tree_add(frames, count);
        stack->cut = cut_of(frames, count);
        stack->caller = count ? LT_FRAME_VALUE(frames[0]) : 0;
        lt_index_put(&stacks, key, (uintptr_t)stack);
    }
    lt_unlock();
    return stack;
}

static inline struct lt_stack *native_from(const ucontext_t *start)
{
    uint64_t frames[LT_MAX_FRAMES];
    struct lt_trace trace = {UINT_MAX, .limit = LT_MAX_FRAMES, .frames = frames, .start = start};

    unwind(&trace);
    return intern(frames, trace.count, 0);
}

__attribute__((noinline)) static struct lt_stack *walk_deep(void)
{
    uint64_t frames[LT_MAX_DEEP_FRAMES];
    struct lt_trace trace = {UINT_MAX, .limit = LT_MAX_DEEP_FRAMES, .frames = frames};

    unwind(&trace);
    return intern(frames, trace.count, 0);
}

__attribute__((noinline)) static struct lt_stack *walk_in_full(void)
{
    return native_from(NULL);
}

/* Each lane of threads has its own copy of a stack, and so its own heap site. */
static struct lt_stack *for_lane(struct lt_stack *stack)
{
    if (!stack || !lt_self.lane)
        return stack;
    uint64_t key = (uintptr_t)stack * LT_LANES + lt_self.lane;

    lt_lock();
    struct lt_stack *copy = (struct lt_stack *)lt_index_get(&copies, key);
    if (!copy && (copy = lt_alloc(sizeof *copy))) {
        *copy = (struct lt_stack){stack->ref, .cut = stack->cut, .caller = stack->caller};
        lt_index_put(&copies, key, (uintptr_t)copy);
    }
    lt_unlock();
    return copy;
}

static struct lt_stack *walk_for_lane(void)
{
    return for_lane(walk_in_full());
}

__attribute__((noinline)) static struct lt_stack *checked(struct lt_stack *quick)
{
    const struct lt_stack *full = walk_in_full();

    if (quick && full && quick->ref != full->ref)
        lt_ledger_trouble(LT_TROUBLE_UNWIND, 0, "the quick walk gave another stack");
    return quick;
}

struct lt_stack *lt_stack_from(const uintptr_t *frame)
{
    struct lt_stack *stack;

    if (!LT_QUICK_WALK || lt_options.unwinder == LT_UNWIND_LIBUNWIND)
        stack = walk_in_full();
    else if (!(stack = lt_stack_guess(frame)))
        stack = lt_stack_search(frame, walk_for_lane);
    if (LT_QUICK_WALK && lt_options.unwinder == LT_UNWIND_CHECK)
        stack = checked(stack);
    return needs_more_frames(stack) ? walk_deep() : stack;
}

/* Each run of Python frames is anchored in the native frame that evaluates it, so both lists are ordered by
 * stack position. */
static struct lt_stack *with_python_frames(struct lt_python_cursor *python, const ucontext_t *start,
                                           unsigned limit, uint64_t variant)
{
    uintptr_t positions[limit];
    uint64_t frames[limit], merged[limit];
    unsigned count = 0, native = 0;
    struct lt_trace trace = {lt_module_tag(lt_python_code_address()), .limit = limit, .frames = frames,
                             .start = start, .positions = positions};

    unwind(&trace);
    /* A signal may have caught the interpreter between two stores. */
    if (trace.in_signal_handler)
        return native_from(start);
    /* The lock keeps a finalizing interpreter from unmapping the frames, since munmap waits for it. */
    lt_lock();
    lt_python_first_frame(python);
    while (count < limit && (python->frame || native < trace.count)) {
        if (python->frame && (native == trace.count || python->position < positions[native]))
            merged[count++] = LT_FRAME(LT_FRAME_PYTHON, lt_python_take_frame(python));
        else
            merged[count++] = trace.frames[native++];
    }
    lt_unlock();
    return intern(merged, count, variant);
}

struct lt_stack *lt_stack_interrupted(const ucontext_t *context, bool with_python)
{
    struct lt_python_cursor python = {0};

    if (with_python)
        lt_python_first_frame(&python);
    if (!python.frame)
        return context ? native_from(context) : lt_stack_native();
    struct lt_stack *stack = with_python_frames(&python, context, LT_MAX_FRAMES, 0);
    return !context && needs_more_frames(stack) ? with_python_frames(&python, NULL, LT_MAX_DEEP_FRAMES, 0)
                                                : stack;
}

struct lt_stack *lt_stack_with_python(void)
{
    return lt_stack_interrupted(NULL, true);
}

static void pair_with_native(struct lt_stack *stack, const struct lt_stack *native, enum lt_record_type type)
{
    lt_lock();
    if (native && native->ref != stack->ref && !stack->has_native)
        lt_ledger_append(type, &(struct lt_native_stack_record){.stack = stack->ref, .native = native->ref},
                         sizeof(struct lt_native_stack_record), NULL);
    stack->has_native = true;
    lt_unlock();
}

static struct lt_stack *of_large_block(void)
{
    struct lt_stack *stack = lt_stack_with_python();

    if (stack && !stack->has_native)
        pair_with_native(stack, walk_in_full(), LT_NATIVE_STACK);
    return stack;
}

/* What `key` leaves out of the native stack is taken from this first call that has it. */
__attribute__((noinline)) static struct lt_stack *learn_small_block(struct lt_stack *native, uint64_t key,
                                                                    bool has_python)
{
    struct lt_python_cursor python = {.trusts_hash = true};
    struct lt_stack *merged = native;

    if (native && has_python)
        merged = with_python_frames(&python, NULL, LT_MAX_FRAMES, native->ref);
    if (has_python && needs_more_frames(merged))
        merged = with_python_frames(&python, NULL, LT_MAX_DEEP_FRAMES, native->ref);
    if (!merged || (has_python && merged->ref == native->ref))
        return native;
    lt_lock();
    if (has_python) {
        pair_with_native(merged, native, LT_SMALL_BLOCK_STACK);
        merged->caller = native->caller;
    }
    if ((merged = for_lane(merged)))
        lt_index_put(&small_block_stacks, key, (uintptr_t)merged);
    lt_unlock();
    return merged;
}

/* Zero if the whole native stack counts, or if lt_walk() is needed. Inside a watched library, the frames
 * beyond the interpreter's tell whose the block is. */
static inline uint64_t hash_near_interpreter(const uintptr_t *frame, bool has_python, uintptr_t evaluator)
{
    return LT_QUICK_WALK && lt_options.unwinder == LT_UNWIND_RULES && !lt_self.owner.frame &&
                   (has_python || (lt_python_layout() && lt_within(lt_interpreter_range, frame[1]))) &&
                   lt_within(lt_self.stack, (uintptr_t)(frame + 2))
               ? lt_quick_hash_near_interpreter(frame, lt_interpreter_range, evaluator)
               : 0;
}

static inline uint64_t small_block_key(uint64_t python, uint64_t native)
{
    return lt_mix(python + lt_self.lane, native) | 1;
}

struct lt_stack *lt_stack_known_in_python(const uintptr_t *frame)
{
    uintptr_t evaluator;
    uint64_t python = lt_python_hash_frames(&evaluator),
             native = hash_near_interpreter(frame, python, evaluator);

    if (LT_UNLIKELY(lt_spares_interpreter))
        return NULL;
    if (LT_UNLIKELY(!native))
        return python ? NULL : lt_stack_guess(frame);
    return (struct lt_stack *)lt_index_get(&small_block_stacks, small_block_key(python, native));
}

struct lt_stack *lt_stack_in_python_from(const uintptr_t *frame)
{
    uintptr_t evaluator;
    uint64_t python = lt_python_hash_frames(&evaluator),
             key = hash_near_interpreter(frame, python, evaluator);
    struct lt_stack *native = NULL, *known;

    if (!key && (!(native = lt_stack_from(frame)) || !python))
        return native;
    key = small_block_key(python, key ? key : native->ref);
    if ((known = (struct lt_stack *)lt_index_get(&small_block_stacks, key)))
        return known;
    if (!native && needs_more_frames(native = walk_in_full()))
        native = walk_deep();
    return learn_small_block(native, key, python);
}

struct lt_stack *lt_stack_of_block(const uintptr_t *frame, size_t size)
{
    if (size >= LT_LARGE_BLOCK)
        return of_large_block();
    if (!lt_python_is_loaded())
        return lt_stack_from(frame);
    struct lt_stack *stack = lt_stack_in_python_from(frame);
    return lt_spares_interpreter && stack && lt_within(lt_interpreter_range, stack->caller) ? &lt_no_stack
                                                                                            : stack;
}

lt_ref lt_stack_store(const uint64_t *frames, unsigned count)
{
    const struct lt_stack *stack = intern(frames, count, 0);

    return stack ? stack->ref : 0;
}

bool lt_stacks_prune(const struct link_map *loaded)
{
    if (!lt_modules_prune(loaded))
        return false;
    lt_index_clear(&lt_stacks_by_hash);
    lt_index_clear(&small_block_stacks);
    lt_quick_hash_forget();
    lt_walk_forget_rules();
    return true;
}

void lt_stacks_after_fork(void)
{
    lt_index_abandon(&stacks);
    lt_index_abandon(&copies);
    lt_index_abandon(&lt_stacks_by_hash);
    lt_index_abandon(&small_block_stacks);
    lt_tree_after_fork();
    lt_modules_after_fork();
    lt_walk_after_fork();
    lt_python_after_fork();
}
