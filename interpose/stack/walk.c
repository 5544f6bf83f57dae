#include <stddef.h>

#include "core/guard.h"
#include "core/index.h"
#include "stack/cfi.h"
#include "stack/modules.h"
#include "stack/rule.h"
#include "stack/trace.h"

struct cursor {
    uintptr_t ip, sp, bp;
    uintptr_t link; /* known only where a signal arrived; otherwise zero */
    struct lt_range readable;
};

static struct lt_index rules;

static bool fits(int32_t value, unsigned bits)
{
    return value >= -(1 << (bits - 1)) && value < 1 << (bits - 1);
}

/* Compilers save registers near one end of a frame or the other. Returns zero for anywhere else. */
static int32_t slot_of(const struct lt_cfi_row *row, enum lt_register which, unsigned bits)
{
    int32_t below = row->offset[which] / 8, above = below + row->cfa_offset / 8 + 1;

    if (row->saved[which] != LT_SAVE_AT_CFA || below >= 0)
        return 0;
    return fits(below, bits) ? below : above > 0 && fits(above, bits) ? above : 0;
}

static union rule rule_from_row(const struct lt_cfi_row *row)
{
    union rule rule = {
        .cfa_offset = row->cfa_offset, .ra_slot = slot_of(row, LT_RA, LT_RA_SLOT_BITS), .step = STEP_END};
    bool returns =
        LT_HAS_LINK_REGISTER ? rule.ra_slot || row->saved[LT_RA] == LT_SAVE_UNCHANGED : rule.ra_slot == -1;

    if (row->signal_frame) {
        rule.step = STEP_SIGNAL;
    } else if (!returns || !fits(row->cfa_offset, LT_CFA_OFFSET_BITS)) {
        return rule;
    } else if (row->cfa == LT_CFA_LOAD_VIA_BP) {
        if (row->saved[LT_BP] == LT_SAVE_AT_BP && row->offset[LT_BP] == 0)
            rule.step = STEP_REALIGNED;
    } else if (row->cfa != LT_CFA_UNKNOWN) {
        rule.step = row->cfa == LT_CFA_SP ? STEP_SP : STEP_BP;
        rule.bp_slot = slot_of(row, LT_BP, LT_BP_SLOT_BITS);
    }
    return rule;
}

/* Code without unwind tables, such as a JIT's, is taken to keep a frame pointer. */
__attribute__((noinline)) static union rule learn(uintptr_t ip)
{
    union rule rule = {.cfa_offset = 16, .ra_slot = -1, .step = STEP_BP, .bp_slot = -2};
    struct lt_cfi_row row;

    if (lt_is_bare_trampoline(ip, lt_readable))
        rule.step = STEP_SIGNAL;
    else if (lt_cfi_find(ip - 1, &row))
        rule = rule_from_row(&row);
    else if (lt_cfi_find(ip, &row))
        rule.step = STEP_END; /* no call returns to a function's first byte: makecontext put it there */
    rule.tag = lt_module_tag(ip - 1);
    if (rule.tag) {
        lt_lock();
        lt_index_put(&rules, ip, rule.word);
        lt_unlock();
    }
    return rule;
}

/* Off the thread's own stack, as on a fibre or a signal stack, the kernel is asked about each page. */
__attribute__((noinline)) static struct lt_range readable_around(uintptr_t address)
{
    uintptr_t page = address & -lt_page_size();

    if (!lt_readable(address))
        return (struct lt_range){0, 0};
    return (struct lt_range){page,
                             lt_within(lt_self.stack, address) ? lt_self.stack.end : page + lt_page_size()};
}

static inline bool load(struct cursor *cursor, uintptr_t address, uintptr_t *value)
{
    if (address & 7)
        return false;
    if (!lt_within(cursor->readable, address) && !(cursor->readable = readable_around(address)).end)
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static inline uintptr_t slot_address(int slot, uintptr_t base, uintptr_t cfa)
{
    return (slot < 0 ? cfa : base - 8) + (uintptr_t)slot * 8;
}

LT_INLINE bool step(struct cursor *cursor, union rule rule)
{
    uintptr_t base = rule.step == STEP_SP ? cursor->sp : cursor->bp, cfa = base + (uintptr_t)rule.cfa_offset;
    uintptr_t bp_address = rule.bp_slot ? slot_address(rule.bp_slot, base, cfa) : 0, ip = cursor->link;

    if (rule.step == STEP_END)
        return false;
    if (rule.step == STEP_SIGNAL) {
        uintptr_t context = cursor->sp + LT_SIGNAL_CONTEXT;

        /* The interrupted instruction has not run. One byte on, it reads like a return address. */
        return load(cursor, context + LT_CONTEXT_BP, &cursor->bp) &&
               load(cursor, context + LT_CONTEXT_SP, &cursor->sp) &&
               load(cursor, context + LT_CONTEXT_LINK, &cursor->link) &&
               load(cursor, context + LT_CONTEXT_IP, &cursor->ip) && cursor->ip++;
    }
    if (rule.step == STEP_REALIGNED) {
        bp_address = cursor->bp;
        if (!load(cursor, cfa, &cfa))
            return false;
    }
    /* A function that has not saved its return address may have no frame at all. */
    if (cfa < cursor->sp + (rule.ra_slot != 0) || (bp_address && !load(cursor, bp_address, &cursor->bp)) ||
        (rule.ra_slot && !load(cursor, slot_address(rule.ra_slot, base, cfa), &ip)))
        return false;
    cursor->sp = cfa;
    cursor->ip = lt_plain_address(ip);
    cursor->link = 0;
    return cursor->ip != 0;
}

LT_INLINE union rule rule_at(uintptr_t ip)
{
    union rule rule = {.word = lt_index_get(&rules, ip)};

    return rule.word ? rule : learn(ip);
}

union rule lt_rule_at(uintptr_t ip)
{
    return rule_at(ip);
}

/* After a call through a bad pointer, there is no frame yet. */
static struct cursor interrupted(const ucontext_t *context, struct lt_trace *trace)
{
    static const union rule just_called = {.cfa_offset = LT_HAS_LINK_REGISTER ? 0 : 8,
                                           .ra_slot = LT_HAS_LINK_REGISTER ? 0 : -1,
                                           .step = STEP_SP};
    uintptr_t ip = lt_context_ip(context), sp = lt_context_sp(context);
    struct cursor cursor = {.ip = ip + 1,
                            .sp = sp,
                            .bp = lt_context_word(context, LT_CONTEXT_BP),
                            .link = lt_context_word(context, LT_CONTEXT_LINK)};

    if (!lt_module_tag(ip) && !lt_readable(ip) && step(&cursor, just_called))
        lt_trace_add(trace, 0, ip, sp);
    return cursor;
}

LT_INLINE struct cursor here(void)
{
    struct lt_registers registers = {0};

    lt_registers_here(&registers);
    return (struct cursor){.ip = registers.value[LT_RA], .sp = registers.sp, .bp = registers.value[LT_BP]};
}

__attribute__((noinline)) bool lt_walk_passes(const ucontext_t *context)
{
    struct cursor cursor = here();

    for (int steps = 0; steps < LT_MAX_STEPS; steps++) {
        union rule rule = lt_rule_at(cursor.ip);

        if (rule.step == STEP_SIGNAL && (!context || cursor.sp + LT_SIGNAL_CONTEXT == (uintptr_t)context))
            return true;
        if (!step(&cursor, rule))
            break;
    }
    return false;
}

__attribute__((noinline)) void lt_walk(struct lt_trace *trace)
{
    struct cursor cursor = here();

    if (trace->start)
        cursor = interrupted(trace->start, trace);
    else if (lt_within(lt_self.stack, cursor.sp))
        cursor.readable = (struct lt_range){cursor.sp, lt_self.stack.end};
    for (int steps = 0; steps < LT_MAX_STEPS; steps++) {
        union rule rule = rule_at(cursor.ip);

        trace->in_signal_handler |= rule.step == STEP_SIGNAL;
        if (!lt_trace_add(trace, rule.tag, cursor.ip, cursor.sp) || !step(&cursor, rule))
            break;
    }
}

void lt_walk_forget_rules(void)
{
    lt_index_clear(&rules);
}

void lt_walk_after_fork(void)
{
    lt_index_abandon(&rules);
}
