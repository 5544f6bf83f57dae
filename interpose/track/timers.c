#include "track/timers.h"

#include "core/pool.h"
#include "track/handle.h"

struct timer {
    uintptr_t id;
    struct lt_handle handle;
    UT_hash_handle hh;
};

static struct timer *timers;

static void forget(uintptr_t id, const char *call)
{
    struct timer *timer;

    HASH_FIND(hh, timers, &id, sizeof id, timer);
    if (!timer)
        return;
    lt_handle_release(&timer->handle, call);
    HASH_DEL(timers, timer);
    lt_free(timer, sizeof *timer);
}

/* The clock of another process or thread has a negative number. */
static const char *clock_name(clockid_t clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
        return "CLOCK_REALTIME";
    case CLOCK_MONOTONIC:
        return "CLOCK_MONOTONIC";
    case CLOCK_BOOTTIME:
        return "CLOCK_BOOTTIME";
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
        return "a CPU clock";
    default:
        return clock < 0 ? "a CPU clock" : "another clock";
    }
}

static void describe(struct lt_handle_record *record, clockid_t clock, const struct sigevent *event)
{
    struct lt_text detail = lt_handle_detail(record);

    lt_text_add(&detail, "timer on ");
    lt_text_add(&detail, clock_name(clock));
    if (event && event->sigev_notify == SIGEV_THREAD)
        lt_text_add(&detail, " that starts a thread");
    else if (!event || event->sigev_notify != SIGEV_NONE)
        lt_text_number(&detail, " that sends signal ", (uint64_t)(event ? event->sigev_signo : SIGALRM));
}

void lt_timer_created(timer_t id, clockid_t clock, const struct sigevent *event, lt_ref stack)
{
    struct timer *timer;

    if (!lt_enter())
        return;
    lt_lock();
    forget((uintptr_t)id, NULL);
    if ((timer = lt_alloc(sizeof *timer))) {
        timer->id = (uintptr_t)id;
        describe(
            lt_handle_begin(&timer->handle, LT_TIMER, timer->id, (struct lt_origin){"timer_create", stack}),
            clock, event);
        lt_handle_publish(&timer->handle);
        HASH_ADD(hh, timers, id, sizeof timer->id, timer);
    }
    lt_unlock();
    lt_leave();
}

void lt_timer_deleting(timer_t id)
{
    if (!lt_enter())
        return;
    lt_lock();
    forget((uintptr_t)id, "timer_delete");
    lt_unlock();
    lt_leave();
}

void lt_timers_after_fork(void)
{
    timers = NULL;
}
