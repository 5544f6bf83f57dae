/* Each thread's record in the ledger, and the tracked calls that it is inside. All of it keeps errno. */
#pragma once

#include "core/guard.h"

struct lt_pending {
    struct lt_thread_record *record; /* NULL if the call is not noted */
    uint32_t depth;
};

/* The calling thread's record, or NULL. Runs inside the guard. */
struct lt_thread_record *lt_thread_record_make(void);

static inline struct lt_thread_record *lt_thread_record(void)
{
    return lt_self.record ? lt_self.record : lt_thread_record_make();
}

/* Notes a call, inside the guard. `pending` must lie in the hook's frame. `stack` and `subject` may be zero.
 */
void lt_pending_note(struct lt_pending *pending, const char *call, lt_ref stack, uint64_t subject);
/* The same from outside the guard, for a call with no stack. */
void lt_pending_begin(struct lt_pending *pending, const char *call, uint64_t subject);

/* In a forked child the record belongs to the parent, and is left alone. */
static inline void lt_pending_end(struct lt_pending *pending)
{
    if (pending->record && pending->record == lt_self.record && *lt_recording)
        __atomic_store_n(&pending->record->depth, pending->depth, __ATOMIC_RELEASE);
}

/* Notes the call for the rest of the enclosing block. */
#define LT_PENDING_CALL_ON(call, subject)                                                                    \
    struct lt_pending pending_ __attribute__((cleanup(lt_pending_end)));                                     \
    lt_pending_begin(&pending_, call, subject)
#define LT_PENDING_CALL(call) LT_PENDING_CALL_ON(call, 0)

/* Drops the calls whose frames lie below `sp` on this thread's stack: a longjmp or an exception has left
 * them. */
void lt_pending_drop_below(uintptr_t sp);
/* Frees the records of threads that have ended: of all, or of those that seem to be inside a call. Needs
 * lt_lock(). */
void lt_thread_records_reclaim(bool all);
void lt_thread_records_after_fork(void);
