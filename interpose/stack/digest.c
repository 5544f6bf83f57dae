#include "stack/digest.h"

#include "core/guard.h"
#include "stack/rule.h"
#include "stack/trace.h"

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

static _Atomic uint64_t cache[1 << INDEX_BITS];

struct lt_index lt_digests;

__attribute__((noinline, cold)) static uint64_t fill(uintptr_t ip)
{
    union rule rule = lt_rule_at(ip);
    uint64_t word = ip >> INDEX_BITS << RULE_BITS | (rule.tag == LT_FRAME_HOOK ? OWN : 0);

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

uint64_t lt_digest(const uintptr_t *frame)
{
    uintptr_t ip = frame[1], sp = (uintptr_t)(frame + 2), end = lt_self.stack.end;
    const uintptr_t *saved_bp = frame;
    int left = LT_MAX_FRAMES;
    uint64_t hash = 0;

    if (!lt_within(lt_self.stack, sp))
        return 0;
    for (;;) {
        uint64_t word = atomic_load_explicit(&cache[ip % LT_COUNT(cache)], memory_order_relaxed);
        uintptr_t slot;

        hash = lt_mix(hash, ip);
        if (__builtin_expect(word >> RULE_BITS != ip >> INDEX_BITS || !word, false))
            word = ip ? fill(ip) : LAST;
        if (__builtin_expect(word & (FROM_BP | LAST | OWN | UNUSUAL), false)) {
            if (word & (LAST | UNUSUAL))
                return word & LAST ? hash | 1 : 0;
            left += (word & OWN) != 0;
            if (word & FROM_BP && (*saved_bp < sp || *saved_bp > end || *saved_bp & 7))
                return 0;
            sp = word & FROM_BP ? *saved_bp : sp;
        }
        if (--left == 0)
            return hash | 1;
        if ((sp += word & CFA_OFFSET) > end)
            return 0;
        slot = word >> BP_SLOT_SHIFT & 0xff;
        saved_bp = slot ? (const uintptr_t *)sp - slot : saved_bp;
        ip = ((const uintptr_t *)sp)[-1];
    }
}

void lt_digest_forget(void)
{
    for (size_t i = 0; i < LT_COUNT(cache); i++)
        atomic_store_explicit(&cache[i], 0, memory_order_relaxed);
    lt_index_clear(&lt_digests);
}
