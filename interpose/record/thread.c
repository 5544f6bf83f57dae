#include "record/thread.h"

#include "core/ledger.h"
#include "core/pool.h"
#include "core/signal_stack.h"

/* No code of ours runs when a thread ends, since that would take a pthread key or the program's heap. A
 * thread's slot is reused once the kernel no longer knows the thread. */
static struct slot {
    struct lt_thread_record *record;
    void *signal_stack;
    uint8_t lane;
    struct slot *next;
} * used, *spare;
static size_t used_count, sweep_at = 8;

static _Thread_local uintptr_t frames[LT_MAX_CALLS];

void lt_thread_records_reclaim(bool all)
{
    for (struct slot **link = &used, *slot; (slot = *link);) {
        if ((!all && !slot->record->depth) || !lt_thread_has_ended(lt_ledger->pid, slot->record->id)) {
            link = &slot->next;
            continue;
        }
        __atomic_store_n(&slot->record->id, 0, __ATOMIC_RELEASE);
        *link = slot->next;
        LL_PREPEND(spare, slot);
        used_count--;
    }
}

static struct slot *take_slot(void)
{
    static const struct lt_thread_record blank;
    struct slot *slot;

    if (!spare && used_count >= sweep_at) {
        lt_thread_records_reclaim(true);
        sweep_at = used_count * 2 + 8;
    }
    if ((slot = spare)) {
        spare = slot->next;
    } else if ((slot = lt_alloc(sizeof *slot))) {
        slot->record = lt_ledger_append(LT_THREAD, &blank, sizeof blank, NULL);
        slot->lane = used_count % LT_LANES;
    } else {
        return NULL;
    }
    LL_PREPEND(used, slot);
    used_count++;
    return slot;
}

struct lt_thread_record *lt_thread_record_make(void)
{
    int saved_errno = errno;
    struct slot *slot;

    if (lt_in_vfork_child())
        return NULL;
    lt_lock();
    if ((slot = take_slot()) && *lt_recording) {
        memset(&slot->record->depth, 0, sizeof *slot->record - offsetof(struct lt_thread_record, depth));
        __atomic_store_n(&slot->record->id, lt_self_id(), __ATOMIC_RELEASE);
        lt_self.record = slot->record;
        lt_self.lane = slot->lane;
        lt_signal_stack_give(&slot->signal_stack);
    }
    lt_unlock();
    errno = saved_errno;
    return lt_self.record;
}

void lt_pending_drop_below(uintptr_t sp)
{
    struct lt_thread_record *record = lt_self.record;

    while (record && record->depth && record->depth <= LT_MAX_CALLS && frames[record->depth - 1] <= sp &&
           lt_within(lt_self.stack, sp) && lt_within(lt_self.stack, frames[record->depth - 1]))
        record->depth--;
}

void lt_pending_note(struct lt_pending *pending, const char *call, lt_ref stack, uint64_t subject)
{
    struct lt_thread_record *record = lt_thread_record();

    lt_pending_drop_below((uintptr_t)pending);
    uint32_t depth = record ? record->depth : LT_MAX_CALLS;
    *pending = (struct lt_pending){depth < LT_MAX_CALLS ? record : NULL, depth};
    if (!record || !pending->record)
        return;
    frames[depth] = (uintptr_t)pending;
    record->calls[depth] = (struct lt_pending_call){subject, lt_ledger_constant(call), stack};
    __atomic_store_n(&record->depth, depth + 1, __ATOMIC_RELEASE);
}

void lt_pending_begin(struct lt_pending *pending, const char *call, uint64_t subject)
{
    pending->record = NULL;
    if (lt_self.busy || !lt_may_record() || lt_in_vfork_child())
        return;
    /* Noting a call is safe even if a signal handler jumps out of it, so it does without the guard, which
     * would cost two system calls. */
    if (lt_self.record && lt_ledger_knows(call)) {
        lt_pending_note(pending, call, 0, subject);
    } else if (lt_enter()) {
        lt_pending_note(pending, call, 0, subject);
        lt_leave();
    }
}

/* The forking thread keeps its signal stack. */
void lt_thread_records_after_fork(void)
{
    used = spare = NULL;
    used_count = 0;
    lt_self.record = NULL;
}
