#include "record/thread.h"

#include "core/ledger.h"
#include "core/pool.h"
#include "core/signal_stack.h"
#include "record/scope.h"

/* Nothing runs when a thread ends, since that would take a pthread key or the program's heap. Its place is
 * reused once the kernel no longer knows the thread. */
static struct place {
    struct lt_thread_record *record;
    void *signal_stack;
    uint8_t lane;
    struct place *next;
} * used, *spare;
static size_t used_count, sweep_at = 8;

static _Thread_local uintptr_t frames[LT_MAX_CALLS];

void lt_flights_sweep(bool all)
{
    for (struct place **link = &used, *place; (place = *link);) {
        if ((!all && !place->record->depth) || !lt_thread_has_ended(lt_ledger->pid, place->record->id)) {
            link = &place->next;
            continue;
        }
        __atomic_store_n(&place->record->id, 0, __ATOMIC_RELEASE);
        *link = place->next;
        LL_PREPEND(spare, place);
        used_count--;
    }
}

static struct place *take_place(void)
{
    static const struct lt_thread_record blank;
    struct place *place;

    if (!spare && used_count >= sweep_at) {
        lt_flights_sweep(true);
        sweep_at = used_count * 2 + 8;
    }
    if ((place = spare)) {
        spare = place->next;
    } else if ((place = lt_alloc(sizeof *place))) {
        place->record = lt_ledger_append(LT_THREAD, &blank, sizeof blank, NULL);
        place->lane = used_count % LT_LANES;
    } else {
        return NULL;
    }
    LL_PREPEND(used, place);
    used_count++;
    return place;
}

struct lt_thread_record *lt_thread_record_make(void)
{
    int saved_errno = errno;
    struct place *place;

    if (lt_in_vfork_child())
        return NULL;
    lt_lock();
    if ((place = take_place()) && *lt_recording) {
        memset(&place->record->depth, 0, sizeof *place->record - offsetof(struct lt_thread_record, depth));
        __atomic_store_n(&place->record->id, lt_self_id(), __ATOMIC_RELEASE);
        lt_self.record = place->record;
        lt_self.lane = place->lane;
        lt_signal_stack_give(&place->signal_stack);
    }
    lt_unlock();
    errno = saved_errno;
    return lt_self.record;
}

void lt_flight_unwind(uintptr_t sp)
{
    struct lt_thread_record *record = lt_self.record;

    while (record && record->depth && record->depth <= LT_MAX_CALLS && frames[record->depth - 1] <= sp &&
           lt_within(lt_self.stack, sp) && lt_within(lt_self.stack, frames[record->depth - 1]))
        record->depth--;
}

void lt_flight_note(struct lt_flight *flight, const char *call, lt_ref stack, uint64_t subject)
{
    struct lt_thread_record *record = lt_thread_record();
    uint32_t depth;

    lt_flight_unwind((uintptr_t)flight);
    depth = record ? record->depth : LT_MAX_CALLS;
    *flight = (struct lt_flight){depth < LT_MAX_CALLS ? record : NULL, depth};
    if (!record || !flight->record)
        return;
    frames[depth] = (uintptr_t)flight;
    record->calls[depth] = (struct lt_pending_call){subject, lt_ledger_constant(call), stack};
    __atomic_store_n(&record->depth, depth + 1, __ATOMIC_RELEASE);
}

void lt_flight_begin(struct lt_flight *flight, const char *call, uint64_t subject)
{
    flight->record = NULL;
    if (lt_self.busy || !*lt_recording || lt_in_vfork_child())
        return;
    /* This needs no guard, which would cost two system calls: a handler may jump away at any point of it. */
    if (lt_self.record && lt_ledger_knows(call)) {
        lt_flight_note(flight, call, 0, subject);
    } else if (lt_enter()) {
        lt_flight_note(flight, call, 0, subject);
        lt_leave();
    }
}

/* The forking thread keeps its signal stack. */
void lt_flights_after_fork(void)
{
    used = spare = NULL;
    used_count = 0;
    lt_self.record = NULL;
}
