#include "core/guard.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "scan/stop.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

static bool never;
static pid_t own_pid;
static lt_mutex mutex;

_Thread_local struct lt_thread lt_self;
volatile bool lt_has_handlers;
volatile bool *lt_recording = &never;

bool lt_guard_start(void)
{
    if (lt_recording == &never) {
        bool *page = lt_map(lt_page_size(), -1, 0);

        if (!page)
            return false;
        syscall(SYS_madvise, page, lt_page_size(), MADV_WIPEONFORK);
        lt_recording = page;
    }
    own_pid = (pid_t)syscall(SYS_getpid);
    lt_self.id = 0;
    lt_self.sharing = LT_SHARED_NEVER;
    *lt_recording = true;
    return true;
}

bool lt_in_borrowed_memory(void)
{
    if (syscall(SYS_getpid) != own_pid)
        return true;
    if (lt_self.sharing == LT_SHARED_BRIEFLY)
        lt_self.sharing = LT_SHARED_NEVER;
    return false;
}

uint32_t lt_self_id(void)
{
    if (!lt_self.id)
        lt_self.id = lt_thread_id();
    return lt_self.id;
}

/* The block's record cannot be dropped just now, so its address must not be reused just now. */
void lt_defer_free(void *block)
{
    lt_self.deferred[lt_self.deferred_count++] = block;
    lt_self.pending = true;
}

/* Faults cannot wait, and neither can the signal that stops threads. */
void lt_hold_signals(void)
{
    static const uint64_t held = ~(BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) |
                                   BIT(SIGSYS) | BIT(LT_STOP_SIGNAL));

    if (__libc_single_threaded && !lt_has_handlers)
        return;
    if (!lt_self.holding_signals &&
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &held, &lt_self.signal_mask, sizeof held) == 0)
        lt_self.pending = lt_self.holding_signals = true;
}

void lt_catch_up(void)
{
    int saved_errno = errno;

    lt_self.pending = false;
    if (lt_self.holding_signals) {
        lt_self.holding_signals = false;
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &lt_self.signal_mask, NULL, sizeof lt_self.signal_mask);
    }
    while (lt_self.deferred_count > 0) {
        void *block = lt_self.deferred[lt_self.deferred_count - 1];

        lt_self.deferred[--lt_self.deferred_count] = NULL;
        free(block);
    }
    if (lt_self.asked_to_stop) {
        lt_self.asked_to_stop = false;
        lt_stop_self();
    }
    errno = saved_errno;
}

void lt_lock(void)
{
    lt_hold_signals();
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
    if (--lt_self.lock_depth == 0)
        lt_mutex_unlock(&mutex);
}

void lt_lock_after_fork(void)
{
    lt_self.lock_depth = 0;
    mutex = 0;
}
