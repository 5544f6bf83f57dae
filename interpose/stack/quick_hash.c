#include "stack/quick_hash.h"

#include "stack/rule.h"

/* A return address's low bits choose its word in the cache. The word has the other bits, and a short rule: */
enum {
    CFA_OFFSET = 0xffff,
    BP_SLOT_SHIFT = 16, /* 8 bits: so many words below the CFA */
    FROM_BP = 1 << 24,
    LAST = 1 << 25,
    OWN = 1 << 26,
    UNUSUAL = 1 << 27,
    RULE_BITS = 28,
    INDEX_BITS = 12,
};

enum {
    TOP_STEPS = 2
};

static _Atomic uint64_t cache[1 << INDEX_BITS];

const uint64_t lt_quick_hash_weights[] = {0x9e3779b97f4a7c15, 0xbf58476d1ce4e5bb, 0x94d049bb133111eb,
                                          0xd6e8feb86659fd93};

/* It keeps errno, for the heap's hot path. */
__attribute__((noinline, cold)) static uint64_t fill(uintptr_t ip)
{
    static atomic_bool is_populated;
    int saved_errno = errno;
    union rule rule = lt_rule_at(ip);
    uint64_t word = ip >> INDEX_BITS << RULE_BITS | (rule.tag == LT_FRAME_HOOK ? OWN : 0);

    if (!atomic_exchange(&is_populated, true))
        lt_populate(cache, sizeof cache);
    errno = saved_errno;
    /* Generated code may be replaced unseen. */
    if (!rule.tag)
        return UNUSUAL;
    if (rule.step == STEP_END)
        word |= LAST;
    else if (rule.step > STEP_BP || rule.cfa_offset & ~(CFA_OFFSET & ~7) || !rule.cfa_offset ||
             rule.bp_slot > 0 || rule.bp_slot < -255 || -rule.bp_slot * 8 > rule.cfa_offset)
        word |= UNUSUAL;
    else
        word |= (uint64_t)rule.cfa_offset | (uint64_t)-rule.bp_slot << BP_SLOT_SHIFT |
                (rule.step == STEP_BP ? FROM_BP : 0);
    atomic_store_explicit(&cache[ip % LT_COUNT(cache)], word, memory_order_relaxed);
    return word;
}

struct cursor {
    uintptr_t ip, sp;
    const uintptr_t *saved_bp;
};

static inline struct cursor cursor_at(const uintptr_t *frame)
{
    return (struct cursor){frame[1], (uintptr_t)(frame + 2), frame};
}

static inline uint64_t rule_for(uintptr_t ip)
{
    uint64_t word = atomic_load_explicit(&cache[ip % LT_COUNT(cache)], memory_order_relaxed);

    if (LT_UNLIKELY(word >> RULE_BITS != ip >> INDEX_BITS || !word))
        return ip ? fill(ip) : LAST;
    return word;
}

/* Returns false if the rule leads off the stack. */
static inline bool step(struct cursor *cursor, uint64_t rule, uintptr_t end)
{
    uintptr_t slot = rule >> BP_SLOT_SHIFT & 0xff;

    if (LT_UNLIKELY(rule & FROM_BP)) {
        uintptr_t bp = *cursor->saved_bp;

        if (bp < cursor->sp || bp > end || bp & 7)
            return false;
        cursor->sp = bp;
    }
    if ((cursor->sp += rule & CFA_OFFSET) > end)
        return false;
    cursor->saved_bp = slot ? (const uintptr_t *)cursor->sp - slot : cursor->saved_bp;
    cursor->ip = ((const uintptr_t *)cursor->sp)[-1];
    return true;
}

uint64_t lt_quick_hash_top(const uintptr_t *frame)
{
    struct cursor cursor = cursor_at(frame);
    uint64_t sum = cursor.sp + (cursor.ip << 16), rule;

    for (int i = 0; i < TOP_STEPS; i++) {
        if ((rule = rule_for(cursor.ip)) & (LAST | UNUSUAL) || !step(&cursor, rule, lt_self.stack.end))
            break;
        sum = sum * 33 + cursor.ip;
    }
    return sum * UINT64_C(0x9e3779b97f4a7c15);
}

uint64_t lt_quick_hash_near_interpreter(const uintptr_t *frame, struct lt_range interpreter,
                                        uintptr_t evaluator)
{
    struct cursor cursor = cursor_at(frame);
    uintptr_t end = lt_self.stack.end;
    uint64_t sum = 0;
    unsigned run = 0; /* of the interpreter's frames */

    for (unsigned depth = 0; depth < LT_MAX_FRAMES; depth++) {
        uint64_t rule = rule_for(cursor.ip);

        run = lt_within(interpreter, cursor.ip) ? run + 1 : 0;
        if (run <= LT_INTERPRETER_FRAMES)
            sum = (sum + cursor.ip) * UINT64_C(0x9e3779b97f4a7c15);
        if (rule & LAST || run == LT_INTERPRETER_REACH)
            return sum | 1;
        if (rule & UNUSUAL || !step(&cursor, rule, end))
            break;
        if (cursor.sp > evaluator)
            return sum | 1;
    }
    return 0;
}

bool lt_stack_layout_find(const uintptr_t *frame, struct lt_stack_layout *layout)
{
    struct cursor cursor = cursor_at(frame);
    uintptr_t end = lt_self.stack.end;
    uint16_t links[2 * LT_MAX_OFFSETS];
    unsigned count = 0, link_count = 0, wanted = LT_MAX_FRAMES;

    for (;;) {
        uint64_t rule = rule_for(cursor.ip);

        layout->offsets[count++] = (uint16_t)((const uintptr_t *)cursor.sp - 1 - frame);
        if (LT_UNLIKELY(rule & (FROM_BP | LAST | OWN | UNUSUAL))) {
            if (rule & LAST)
                break;
            if (rule & UNUSUAL || (rule & OWN && ++wanted > LT_MAX_OFFSETS))
                return false;
            if (rule & FROM_BP && count < wanted) {
                links[link_count++] = (uint16_t)(cursor.saved_bp - frame);
                links[link_count++] = (uint16_t)((*cursor.saved_bp - (uintptr_t)frame) / sizeof *frame);
            }
        }
        if (count == wanted)
            break;
        if (!step(&cursor, rule, end))
            return false;
    }
    if (cursor.sp - (uintptr_t)frame > UINT16_MAX * sizeof *frame)
        return false;
    layout->farthest = layout->offsets[count - 1];
    while (count % LT_OFFSET_GROUP)
        layout->offsets[count++] = 1;
    layout->returns = (uint8_t)count;
    for (unsigned i = 0; i < link_count; i++)
        layout->offsets[count++] = links[i];
    layout->count = (uint8_t)count;
    layout->hash = lt_hash(layout->returns, layout->offsets, count * sizeof *layout->offsets) | 1;
    return true;
}

void lt_quick_hash_forget(void)
{
    for (size_t i = 0; i < LT_COUNT(cache); i++)
        atomic_store_explicit(&cache[i], 0, memory_order_relaxed);
}
