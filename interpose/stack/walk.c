#include <stddef.h>

#include "core/guard.h"
#include "core/index.h"
#include "stack/cfi.h"
#include "stack/digest.h"
#include "stack/modules.h"
#include "stack/rule.h"
#include "stack/trace.h"

struct cursor {
    uintptr_t ip, sp, bp;
    struct lt_range readable;
};

static struct lt_index rules;

static union rule rule_from_row(const struct lt_cfi_row *row)
{
    union rule rule = {.cfa_offset = row->cfa_offset, .step = STEP_END};
    int32_t slot = row->offset[LT_BP] / 8;

    if (row->signal_frame) {
        rule.step = STEP_SIGNAL;
    } else if (row->saved[LT_RA] != LT_SAVE_AT_CFA || row->offset[LT_RA] != -8) {
        return rule;
    } else if (row->cfa == LT_CFA_LOAD_VIA_BP) {
        if (row->saved[LT_BP] == LT_SAVE_AT_BP && slot == 0)
            rule.step = STEP_REALIGNED;
    } else if (row->cfa != LT_CFA_UNKNOWN) {
        rule.step = row->cfa == LT_CFA_SP ? STEP_SP : STEP_BP;
        if (row->saved[LT_BP] == LT_SAVE_AT_CFA && slot >= -4096 && slot < 4096)
            rule.bp_slot = slot;
    }
    return rule;
}

/* Code without unwind tables, such as a JIT's, is taken to keep a frame pointer. */
__attribute__((noinline)) static union rule learn(uintptr_t ip)
{
    union rule rule = {.cfa_offset = 16, .step = STEP_BP, .bp_slot = -2};
    struct lt_cfi_row row;

    if (lt_cfi_find(ip - 1, &row))
        rule = rule_from_row(&row);
    else if (lt_cfi_find(ip, &row))
        rule.step = STEP_END; /* no call returns to a function's first byte: makecontext put it there */
    rule.tag = (uint16_t)lt_module_tag(ip - 1);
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

static inline bool step(struct cursor *cursor, union rule rule)
{
    uintptr_t cfa = (rule.step == STEP_SP ? cursor->sp : cursor->bp) + (uintptr_t)rule.cfa_offset;
    uintptr_t bp_address = rule.bp_slot ? cfa + (uintptr_t)rule.bp_slot * 8 : 0;

    if (rule.step == STEP_END)
        return false;
    if (rule.step == STEP_SIGNAL) {
        uintptr_t context = cursor->sp;

        /* The interrupted instruction has not run. One byte on, it reads like a return address. */
        return load(cursor, context + LT_CONTEXT_BP, &cursor->bp) &&
               load(cursor, context + LT_CONTEXT_SP, &cursor->sp) &&
               load(cursor, context + LT_CONTEXT_IP, &cursor->ip) && cursor->ip++;
    }
    if (rule.step == STEP_REALIGNED) {
        bp_address = cursor->bp;
        if (!load(cursor, cfa, &cfa))
            return false;
    }
    if (cfa <= cursor->sp || (bp_address && !load(cursor, bp_address, &cursor->bp)))
        return false;
    cursor->sp = cfa;
    return load(cursor, cfa - 8, &cursor->ip) && cursor->ip;
}

static inline union rule rule_at(uintptr_t ip)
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
    struct cursor cursor = {
        lt_context_ip(context) + 1, lt_context_sp(context), lt_context_bp(context), {0, 0}};

    if (!lt_module_tag(cursor.ip - 1) && !lt_readable(cursor.ip - 1) &&
        load(&cursor, cursor.sp, &cursor.ip)) {
        lt_trace_add(trace, 0, lt_context_ip(context), cursor.sp);
        cursor.sp += sizeof cursor.ip;
    }
    return cursor;
}

__attribute__((noinline)) bool lt_walk_passes(const ucontext_t *context)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    struct cursor cursor = {.ip = frame[1], .sp = (uintptr_t)(frame + 2), .bp = frame[0]};

    for (int steps = 0; steps < LT_MAX_STEPS; steps++) {
        union rule rule = rule_at(cursor.ip);

        if (rule.step == STEP_SIGNAL && cursor.sp == (uintptr_t)context)
            return true;
        if (!step(&cursor, rule))
            break;
    }
    return false;
}

__attribute__((noinline)) void lt_walk(struct lt_trace *trace)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    struct cursor cursor = {.ip = frame[1], .sp = (uintptr_t)(frame + 2), .bp = frame[0]};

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
    lt_digest_forget();
    lt_index_clear(&rules);
}

void lt_walk_after_fork(void)
{
    lt_index_abandon(&rules);
}
