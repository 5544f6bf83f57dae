/* Each thread's record in the ledger, and the tracked calls that it is inside. All of it keeps errno. */
#pragma once

#include "core/guard.h"

struct lt_flight {
    struct lt_thread_record *record; /* NULL if the call is not noted */
    uint32_t depth;
};

/* The calling thread's record, or NULL. Runs inside the guard. */
struct lt_thread_record *lt_thread_record_make(void);

static inline struct lt_thread_record *lt_thread_record(void)
{
    return lt_self.record ? lt_self.record : lt_thread_record_make();
}

/* Notes a call, inside the guard. `flight` must lie in the hook's frame. `stack` and `subject` may be zero.
 */
void lt_flight_note(struct lt_flight *flight, const char *call, lt_ref stack, uint64_t subject);
/* The same from outside the guard, for a call with no stack. */
void lt_flight_begin(struct lt_flight *flight, const char *call, uint64_t subject);

/* After a fork the record is the parent's. */
static inline void lt_flight_end(struct lt_flight *flight)
{
    if (flight->record && flight->record == lt_self.record && *lt_recording)
        __atomic_store_n(&flight->record->depth, flight->depth, __ATOMIC_RELEASE);
}

/* Notes the call for the rest of the enclosing block. */
#define LT_IN_FLIGHT_ON(call, subject)                                                                       \
    struct lt_flight flight_ __attribute__((cleanup(lt_flight_end)));                                        \
    lt_flight_begin(&flight_, call, subject)
#define LT_IN_FLIGHT(call) LT_IN_FLIGHT_ON(call, 0)

/* Drops the calls that lie below `sp` on this thread's stack, which a jump has left. */
void lt_flight_unwind(uintptr_t sp);
/* Frees the records of threads that have ended: of all, or of those that seem to be inside a call. Needs
 * lt_lock(). */
void lt_flights_sweep(bool all);
void lt_flights_after_fork(void);
