/* The guard that every hook goes through, and the locks. These are the rules for code inside the target. The
 * debug build asserts those marked *, and tools/check-layers holds the first.
 *
 * - Never use the target's heap or stdio, and never call a hooked function or a cancellation point.
 * - Keep errno. lt_enter() saves it and lt_leave() puts it back.
 * * Work between lt_enter() and lt_leave(). A hook that is reached meanwhile, from a signal handler or from
 *   the allocator, only calls the real function.
 * - Signals wait meanwhile: a handler that jumps away or parks the thread would strand our lock. They are
 *   blocked, or on hot paths put off by a flag that life/handlers.c looks at. The heap's common path does
 *   neither, since malloc itself does not survive such a handler.
 * - Make the real call outside the guard, since it may block, be cancelled or call back. The allocator's
 *   functions are the exception: what they map must not be recorded.
 * * Hold no lock and no descriptor across lt_leave().
 * * Change the ledger, the pool and the indexes only with lt_lock().
 * - When something cannot be recorded, stop recording and say why with lt_ledger_give_up().
 * * Take locks in this order:
 *     1. glibc's lock on its list of streams, which is taken only around a fork, before the guard.
 *     2. lt_lock(), for every table but the heap's. A thread may take it again.
 *     3. The lock on the table of Python's blocks.
 *     4. The heap's shards, by rising address. */
#pragma once

#include <errno.h>

#include "os/os.h"

#define LT_EXPORT __attribute__((visibility("default")))
#define LT_ASSERT_LOCKED() LT_ASSERT(lt_self.lock_depth, "a table is changed without lt_lock()")

/* The tracked call that a thread is inside: what it acquires there is inner to a resource. */
struct lt_owner {
    uintptr_t frame;  /* where the call's frame lies; zero on a library's own thread */
    uintptr_t object; /* the resource, inverted so that the scan does not follow it; or zero */
    lt_ref stack;     /* where the resource was acquired; looked up from `object` if zero */
    bool misused;     /* the call is itself a mistake, so what goes wrong inside it is no news */
};

/* Whether a child that shares our memory may be running on a thread's own structures. */
enum lt_vfork_state {
    LT_NO_VFORK,
    LT_VFORK_PENDING, /* until this thread runs again */
    LT_VFORK_COPIES,  /* the same under qemu-user, whose vfork() is a fork that shares only the ledger */
    LT_CLONED_VM,     /* for good: clone(CLONE_VM) does not wait for its child */
};

enum {
    LT_LANES = 16 /* threads in different lanes write to different records, and so share no cache line */
};

struct lt_thread {
    volatile bool busy;      /* inside the guard */
    volatile bool pending;   /* lt_leave() has something to catch up on */
    volatile bool deferring; /* signals wait, by either means */
    bool holding_signals;    /* they are blocked */
    uint8_t vfork_state;
    uint8_t lock_depth;
    uint8_t lane;

    volatile uint8_t deferred_count;
    uint8_t shards_held; /* this and `last_shard` are kept only in the debug build */
    int saved_errno;
    uint32_t lsan_disabled; /* how often, by __lsan_disable() */
    uint32_t id;
    uint32_t scope_version;
    lt_ref scope;
    lt_ref allowance; /* record/allowance.c sets it */
    uint64_t started;
    uint64_t signal_mask;  /* the program's, while `holding_signals` */
    struct lt_range stack; /* empty if unknown */
    struct lt_owner owner;
    struct lt_thread_record *record; /* NULL until record/thread.c has made it */
    void (*volatile stop)(void);     /* the scan asked this thread to stop while it was busy */
    const void *last_shard;
    const char *allocating_for; /* what the program called, if that goes on to malloc; or NULL */
    void *deferred[8];          /* blocks freed while busy */
};

extern _Thread_local struct lt_thread lt_self;

/* Points into a page that every kind of fork wipes, so a child never writes to its parent's ledger. */
extern volatile bool *lt_recording;
/* The kernel or a sandbox has refused MADV_WIPEONFORK. Each hook must then ask whether it runs in a child. */
extern bool lt_lacks_wipe;
bool lt_wipe_if_forked(void);

static inline bool lt_may_record(void)
{
    return *lt_recording && !(LT_UNLIKELY(lt_lacks_wipe) && lt_wipe_if_forked());
}

/* Whether the program has ever set a signal handler. Until then, and with one thread, signals need not wait.
 */
extern volatile bool lt_has_handlers;
/* It has set one that cannot be put off, so signals must be blocked on hot paths too. */
extern volatile bool lt_must_block;

bool lt_guard_start(void);
/* Asks the kernel whether the caller is another process than the one that records. */
bool lt_is_other_process(void);
/* Blocks signals until the guard is left. A system call that a handler could interrupt needs this. */
void lt_hold_signals(void);
/* For a signal handler of ours. Returns true if the signal will be sent again once it may arrive. `info` may
 * be NULL. */
bool lt_defer_signal(int number, const siginfo_t *info);
/* Lets signals arrive again before the guard is left. */
void lt_release_signals(void);
void lt_catch_up(void);
/* For a block that is freed inside the guard: `release` gets it when the thread leaves. */
void lt_defer_free(void *block, void (*release)(void *));
uint32_t lt_self_id(void);

static inline bool lt_in_vfork_child(void)
{
    return lt_self.vfork_state && lt_is_other_process();
}

static inline void lt_become_busy(void)
{
    lt_self.busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    lt_self.saved_errno = errno;
}

/* For hot paths that seldom take lt_lock(). Returns false if the hook must not record. */
static inline bool lt_enter_quickly(void)
{
    if (lt_self.busy || !lt_may_record())
        return false;
    lt_become_busy();
    return true;
}

/* Makes signals wait at no cost, where the program's handlers allow that. */
static inline void lt_put_off_signals(void)
{
    if (LT_UNLIKELY(lt_must_block))
        lt_hold_signals();
    lt_self.deferring = true;
}

static inline bool lt_may_enter_memory(void)
{
    return !lt_self.busy && lt_may_record() &&
           !(lt_self.vfork_state == LT_VFORK_COPIES && lt_is_other_process());
}

/* For what a vfork child shares with its parent: memory. */
static inline bool lt_enter_memory(void)
{
    if (!lt_may_enter_memory())
        return false;
    lt_hold_signals();
    lt_become_busy();
    return true;
}

/* The same, for a hook that is called often and makes no system call that can be interrupted. */
static inline bool lt_enter_memory_briefly(void)
{
    if (!lt_may_enter_memory())
        return false;
    lt_put_off_signals();
    lt_become_busy();
    return true;
}

static inline bool lt_enter_briefly(void)
{
    return !lt_in_vfork_child() && lt_enter_memory_briefly();
}

/* For everything else. */
static inline bool lt_enter(void)
{
    return !lt_in_vfork_child() && lt_enter_memory();
}

/* After a real call made between lt_enter() and lt_leave(). */
static inline void lt_keep_errno(void)
{
    lt_self.saved_errno = errno;
}

static inline void lt_leave_errno_alone(void)
{
    LT_ASSERT(lt_self.busy, "the guard is left twice");
    LT_ASSERT(!lt_self.lock_depth && !lt_self.shards_held, "the guard is left with a lock held");
    LT_ASSERT(!lt_open_files, "the guard is left with a descriptor open");
    atomic_signal_fence(memory_order_seq_cst);
    lt_self.busy = false;
    lt_self.deferring = false;
    if (LT_UNLIKELY(lt_self.pending))
        lt_catch_up();
}

static inline void lt_leave(void)
{
    errno = lt_self.saved_errno;
    lt_leave_errno_alone();
}

void lt_lock(void);
/* For a thread that is dying, and may be what the holder is waiting for. */
bool lt_try_lock(unsigned milliseconds);
void lt_unlock(void);
void lt_lock_after_fork(void);

/* lt_enter() and lt_lock() in one, and the way back. */
bool lt_enter_locked(void);
bool lt_enter_memory_locked(void);
void lt_leave_locked(void);

/* 0 is free, 1 is held, and 2 is held while another thread waits. */
typedef atomic_uint lt_mutex;

static inline void lt_mutex_lock(lt_mutex *mutex)
{
    unsigned unheld = 0;

    if (!atomic_compare_exchange_strong(mutex, &unheld, 1))
        while (atomic_exchange(mutex, 2) != 0)
            lt_futex_wait(mutex, 2, 1000 * LT_MILLISECOND);
}

static inline void lt_mutex_unlock(lt_mutex *mutex)
{
    if (atomic_exchange(mutex, 0) == 2)
        lt_futex_wake(mutex);
}

/* A process with one thread does without these locks, as glibc's allocator does. */
static inline void lt_shard_mutex_lock(lt_mutex *mutex)
{
    LT_ASSERT(lt_self.busy, "a shard is locked outside the guard");
    LT_ASSERT(!lt_self.shards_held || (const void *)mutex > lt_self.last_shard,
              "shards are locked out of order");
    if (LT_DEBUG) {
        lt_self.shards_held++;
        lt_self.last_shard = mutex;
    }
    if (!lt_single_threaded())
        lt_mutex_lock(mutex);
}

static inline void lt_shard_mutex_unlock(lt_mutex *mutex)
{
    lt_self.shards_held -= LT_DEBUG;
    if (atomic_load_explicit(mutex, memory_order_relaxed))
        lt_mutex_unlock(mutex);
}
