#include "stack/context.h"

#include <limits.h>

#include "core/index.h"
#include "core/ledger.h"
#include "format/known.h"
#include "stack/modules.h"
#include "stack/python/frames.h"
#include "stack/trace.h"

enum reach {
    UNKNOWN,
    FAR_ENOUGH,
    TOO_SHORT,
};

enum {
    SET_SIZE = 4 * LT_MAX_DEEP_FRAMES
};

static struct lt_index contexts;

const struct lt_stack_record *lt_stack_record_at(lt_ref ref)
{
    const struct lt_record *record = lt_ledger_at(ref);

    if (record && record->type == LT_STACK_CONTEXT)
        return lt_ledger_at(((const struct lt_stack_context_record *)record)->stack);
    return (const struct lt_stack_record *)record;
}

static bool starts_python_test(uint64_t frame)
{
    const struct lt_python_frame_record *record =
        LT_FRAME_TAG(frame) == LT_FRAME_PYTHON ? lt_ledger_at((lt_ref)LT_FRAME_VALUE(frame)) : NULL;

    return record && (lt_known(LT_BY_PYTHON_FILE, lt_ledger_text(record->file), LT_IS_TEST_STARTER) ||
                      lt_known(LT_BY_PYTHON_FUNCTION, lt_ledger_text(record->function), LT_IS_TEST_STARTER));
}

static enum reach reach_of(const struct lt_stack_record *stack)
{
    size_t count = lt_frame_count(stack);

    if (count != LT_MAX_FRAMES && count != LT_MAX_DEEP_FRAMES)
        return FAR_ENOUGH;
    while (lt_python_is_loaded() && count-- > 0)
        if (starts_python_test(lt_frame_at(stack, count)))
            return FAR_ENOUGH;
    return TOO_SHORT;
}

/* Returns false if the set has it already. */
static bool add_to_set(uint64_t *set, uint64_t frame)
{
    size_t at = lt_index_home(frame) % SET_SIZE;

    while (set[at] && set[at] != frame)
        at = (at + 1) % SET_SIZE;
    bool is_new = !set[at];
    set[at] = frame;
    return is_new;
}

/* Recursion repeats its frames, so with each of them once, even a very deep stack is short. The arrays are
 * static since the thread's stack may be nearly used up. */
static lt_ref outer_frames(const struct lt_stack_record *stack)
{
    static uint64_t native[LT_MAX_STEPS], seen[SET_SIZE], outer[LT_MAX_DEEP_FRAMES];
    static uintptr_t positions[LT_MAX_STEPS];
    struct lt_python_cursor python = {.trusts_hash = true};
    struct lt_trace trace = {UINT_MAX, .limit = LT_MAX_STEPS, .frames = native, .positions = positions};
    unsigned count = 0;

    lt_lock();
    memset(seen, 0, sizeof seen);
    for (size_t inner = lt_frames_of(stack, outer); inner-- > 0;)
        add_to_set(seen, outer[inner]);
    if (lt_python_is_loaded() && lt_python_code_address())
        trace.hidden_tag = lt_module_tag(lt_python_code_address());
    lt_walk(&trace);
    if (!trace.in_signal_handler)
        lt_python_first_frame(&python);
    for (unsigned at = 0; count < LT_COUNT(outer) && (python.frame || at < trace.count);) {
        uint64_t frame = python.frame && (at == trace.count || python.position < positions[at])
                             ? LT_FRAME(LT_FRAME_PYTHON, lt_python_take_frame(&python))
                             : native[at++];

        if (!add_to_set(seen, frame))
            continue;
        outer[count++] = frame;
        if (starts_python_test(frame))
            break;
    }
    lt_ref ref = count ? lt_stack_store(outer, count) : 0;
    lt_unlock();
    return ref;
}

static lt_ref in_context(lt_ref stack, lt_ref outer)
{
    const struct lt_stack_context_record record = {
        .stack = stack, .outer = outer, .allowance = lt_self.allowance};

    if (!outer && !record.allowance)
        return stack;
    uint64_t key = lt_hash(0, &record, sizeof record) | 1;
    lt_ref ref = (lt_ref)lt_index_get(&contexts, key);
    if (ref)
        return ref;
    lt_lock();
    if (!(ref = (lt_ref)lt_index_get(&contexts, key))) {
        lt_ledger_append(LT_STACK_CONTEXT, &record, sizeof record, &ref);
        lt_index_put(&contexts, key, ref);
    }
    lt_unlock();
    return ref;
}

lt_ref lt_stack_ref(const struct lt_stack *stack)
{
    return in_context(stack ? stack->ref : 0, 0);
}

lt_ref lt_stack_with_outer_frames(struct lt_stack *stack)
{
    if (!stack || !stack->ref)
        return 0;
    if (stack->reach == UNKNOWN)
        stack->reach = reach_of(lt_ledger_at(stack->ref));
    return in_context(stack->ref, stack->reach == TOO_SHORT ? outer_frames(lt_ledger_at(stack->ref)) : 0);
}

lt_ref lt_stack_merged(void)
{
    return lt_stack_with_outer_frames(lt_stack_with_python());
}

void lt_stack_contexts_after_fork(void)
{
    lt_index_abandon(&contexts);
}
