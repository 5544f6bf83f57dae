/* The rules for code inside the target, and the guard that every hook goes through.
 *
 * - Never use the target's heap or stdio, and never call a hooked function or a cancellation point.
 * - Keep errno. lt_enter() saves it and lt_leave() puts it back.
 * - Work between lt_enter() and lt_leave(). A hook that is reached meanwhile, from a signal handler or from
 *   the allocator, only calls the real function.
 * - Signals wait meanwhile: a handler that jumps away or parks the thread would strand our lock. The heap's
 *   common path leaves that out, since malloc itself does not survive such a handler.
 * - Make the real call outside that section, since it may block, be cancelled or call back. The allocator's
 *   functions are the exception: what they map must not be recorded.
 * - Hold no lock across a real call, and no descriptor across lt_leave().
 * - When something cannot be recorded, stop recording and say why with lt_ledger_give_up(). */
#pragma once

#include <errno.h>

#include "format/format.h"
#include "os/os.h"

#define LT_EXPORT __attribute__((visibility("default")))

/* The tracked call that a thread is inside: what it acquires there is inner to a resource. */
struct lt_owner {
    uintptr_t frame;  /* where the call's frame lies; zero on a library's own thread */
    uintptr_t object; /* the resource, inverted so that the scan does not follow it; or zero */
    lt_ref stack;     /* where the resource was acquired; looked up from `object` if zero */
    bool misused;     /* the call is itself a mistake, so what goes wrong inside it is no news */
};

enum lt_sharing {
    LT_SHARED_NEVER,
    LT_SHARED_BRIEFLY, /* after vfork: until this thread runs again */
    LT_SHARED_FOR_GOOD,
};

enum {
    LT_LANES = 16 /* threads in different lanes write to different records, and so share no cache line */
};

struct lt_thread {
    volatile bool busy;
    volatile bool pending; /* lt_leave() has something to catch up on */
    volatile bool asked_to_stop;
    bool holding_signals;
    uint8_t sharing; /* whether another process may be running on this structure */
    uint8_t lock_depth;
    uint8_t lane;
    volatile uint8_t deferred_count;
    int saved_errno;
    uint32_t id;
    uint32_t scope_version;
    lt_ref scope;
    uint64_t started;
    uint64_t signal_mask;  /* the program's, while `holding_signals` */
    struct lt_range stack; /* empty if unknown */
    struct lt_owner owner;
    struct lt_thread_record *record; /* NULL until record/thread.c has made it */
    void *deferred[8];               /* blocks freed while busy */
};

extern _Thread_local struct lt_thread lt_self __attribute__((tls_model("initial-exec")));

/* Points into a page that every kind of fork wipes, so a child never writes to its parent's ledger. */
extern volatile bool *lt_recording;

/* Whether the program has ever set a signal handler. Until then, and with one thread, signals need not wait.
 */
extern volatile bool lt_has_handlers;

bool lt_guard_start(void);
bool lt_in_borrowed_memory(void);
void lt_hold_signals(void);
void lt_catch_up(void);
void lt_defer_free(void *block);
uint32_t lt_self_id(void);

static inline void lt_become_busy(void)
{
    lt_self.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    lt_self.saved_errno = errno;
}

/* For hot paths that seldom take lt_lock(). Returns false if the hook must not record. */
static inline bool lt_enter_quickly(void)
{
    if (lt_self.busy || !*lt_recording)
        return false;
    lt_become_busy();
    return true;
}

/* For what a vfork child shares with its parent: memory. */
static inline bool lt_enter_memory(void)
{
    if (lt_self.busy || !*lt_recording)
        return false;
    lt_hold_signals();
    lt_become_busy();
    return true;
}

/* For everything else. */
static inline bool lt_enter(void)
{
    return !(lt_self.sharing && lt_in_borrowed_memory()) && lt_enter_memory();
}

/* After a real call made between lt_enter() and lt_leave(). */
static inline void lt_keep_errno(void)
{
    lt_self.saved_errno = errno;
}

static inline void lt_leave(void)
{
    errno = lt_self.saved_errno;
    atomic_signal_fence(memory_order_seq_cst);
    lt_self.busy = false;
    if (lt_self.pending)
        lt_catch_up();
}

/* The one lock for all tables but the heap's. A thread may take it again. */
void lt_lock(void);
/* For a thread that is dying, and may be what the holder is waiting for. */
bool lt_try_lock(unsigned milliseconds);
void lt_unlock(void);
void lt_lock_after_fork(void);
