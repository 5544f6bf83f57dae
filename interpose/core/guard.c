#include "core/guard.h"

#include <sys/mman.h>

/* Signals that arrived while this thread was deferring. Further ones lose only their details. */
static _Thread_local struct {
    _Atomic uint64_t numbers;
    atomic_uint count;
    siginfo_t details[4];
} arrived;

static bool never;
static pid_t own_pid;
static lt_mutex mutex;
static void (*_Atomic release_deferred)(void *);

_Thread_local struct lt_thread lt_self;
volatile bool lt_has_handlers, lt_must_block;
bool lt_lacks_wipe;
volatile bool *lt_recording = &never;

bool lt_guard_start(void)
{
    if (lt_recording == &never) {
        bool *page = lt_map(lt_page_size(), -1, 0);

        if (!page)
            return false;
        lt_lacks_wipe = !lt_advise(page, lt_page_size(), MADV_WIPEONFORK);
        lt_recording = page;
    }
    own_pid = lt_pid();
    lt_self.id = 0;
    arrived.numbers = 0;
    arrived.count = 0;
    lt_self.vfork_state = LT_NO_VFORK;
    *lt_recording = true;
    return true;
}

bool lt_is_other_process(void)
{
    if (lt_pid() != own_pid)
        return true;
    if (lt_self.vfork_state != LT_CLONED_VM)
        lt_self.vfork_state = LT_NO_VFORK;
    return false;
}

bool lt_wipe_if_forked(void)
{
    if (lt_self.vfork_state || lt_pid() == own_pid)
        return false;
    *lt_recording = false;
    return true;
}

uint32_t lt_self_id(void)
{
    if (!lt_self.id)
        lt_self.id = lt_thread_id();
    return lt_self.id;
}

/* The block's record cannot be dropped just now, so its address must not be reused just now. */
void lt_defer_free(void *block, void (*release)(void *))
{
    release_deferred = release;
    lt_self.deferred[lt_self.deferred_count++] = block;
    lt_self.pending = true;
}

/* Faults cannot wait, and neither can the signal that stops threads. */
void lt_hold_signals(void)
{
    const uint64_t urgent = LT_SIGNAL_BIT(SIGSEGV) | LT_SIGNAL_BIT(SIGBUS) | LT_SIGNAL_BIT(SIGILL) |
                            LT_SIGNAL_BIT(SIGFPE) | LT_SIGNAL_BIT(SIGTRAP) | LT_SIGNAL_BIT(SIGSYS) |
                            LT_SIGNAL_BIT(LT_STOP_SIGNAL);

    if (lt_single_threaded() && !lt_has_handlers)
        return;
    if (!lt_self.holding_signals && lt_signal_mask(SIG_BLOCK, ~urgent, &lt_self.signal_mask))
        lt_self.pending = lt_self.deferring = lt_self.holding_signals = true;
}

/* As in the kernel, a signal that is waiting already counts once. */
bool lt_defer_signal(int number, const siginfo_t *info)
{
    unsigned at;

    if (!lt_self.deferring)
        return false;
    if (!(atomic_fetch_or(&arrived.numbers, LT_SIGNAL_BIT(number)) & LT_SIGNAL_BIT(number)) && info &&
        (at = arrived.count++) < LT_COUNT(arrived.details))
        arrived.details[at] = *info;
    lt_self.pending = true;
    return true;
}

/* All are queued before any arrives, since its handler may never return. */
__attribute__((noinline)) static void send_again(void)
{
    uint64_t mask;

    if (!lt_signal_mask(SIG_BLOCK, UINT64_MAX, &mask))
        return;
    uint64_t numbers = atomic_exchange(&arrived.numbers, 0);
    for (unsigned at = 0; at < arrived.count && at < LT_COUNT(arrived.details); at++)
        if (lt_signal_queue(lt_pid(), lt_thread_id(), &arrived.details[at]))
            numbers &= ~LT_SIGNAL_BIT(arrived.details[at].si_signo);
    arrived.count = 0;
    for (; numbers; numbers &= numbers - 1)
        lt_signal_self(__builtin_ctzll(numbers) + 1);
    lt_signal_mask(SIG_SETMASK, mask, NULL);
}

void lt_release_signals(void)
{
    lt_self.deferring = false;
    if (arrived.numbers)
        send_again();
    if (lt_self.holding_signals) {
        lt_self.holding_signals = false;
        lt_signal_mask(SIG_SETMASK, lt_self.signal_mask, NULL);
    }
}

void lt_catch_up(void)
{
    int saved_errno = errno;
    void (*stop)(void);

    lt_self.pending = false;
    lt_release_signals();
    while (lt_self.deferred_count > 0) {
        void *block = lt_self.deferred[lt_self.deferred_count - 1];

        lt_self.deferred[--lt_self.deferred_count] = NULL;
        release_deferred(block);
    }
    if ((stop = lt_self.stop)) {
        lt_self.stop = NULL;
        stop();
    }
    errno = saved_errno;
}

void lt_lock(void)
{
    LT_ASSERT(lt_self.busy, "lt_lock() is taken outside the guard");
    LT_ASSERT(lt_self.lock_depth || !lt_self.shards_held, "lt_lock() is taken after a shard");
    lt_put_off_signals();
    if (lt_self.lock_depth++ == 0)
        lt_mutex_lock(&mutex);
}

bool lt_try_lock(unsigned milliseconds)
{
    unsigned unheld = 0;

    lt_hold_signals();
    while (!lt_self.lock_depth && !atomic_compare_exchange_strong(&mutex, &unheld, 1)) {
        if (milliseconds-- == 0)
            return false;
        lt_sleep(LT_MILLISECOND);
        unheld = 0;
    }
    lt_self.lock_depth++;
    return true;
}

void lt_unlock(void)
{
    LT_ASSERT(lt_self.lock_depth, "lt_unlock() without lt_lock()");
    if (--lt_self.lock_depth == 0)
        lt_mutex_unlock(&mutex);
}

void lt_lock_after_fork(void)
{
    lt_self.lock_depth = 0;
    mutex = 0;
}

bool lt_enter_locked(void)
{
    return !lt_in_vfork_child() && lt_enter_memory_locked();
}

bool lt_enter_memory_locked(void)
{
    if (!lt_enter_memory())
        return false;
    lt_lock();
    return true;
}

void lt_leave_locked(void)
{
    lt_unlock();
    lt_leave();
}
