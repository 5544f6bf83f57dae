#include "kinds/timer/timers.h"

#include "core/pool.h"
#include "record/misuse.h"

enum {
    REMEMBERED = 16
};

struct timer {
    uintptr_t id;
    struct lt_handle handle;
    UT_hash_handle hh;
};

static struct timer *timers;
static struct lt_handle_record *deleted; /* copies of the latest, in a ring */
static size_t deleted_count;

/* Returns false if there is no such timer. */
static bool forget(uintptr_t id, const char *call)
{
    struct timer *timer;

    HASH_FIND(hh, timers, &id, sizeof id, timer);
    if (!timer)
        return false;
    timer->handle.record->released = lt_moment_now(call);
    if (deleted || (deleted = lt_alloc(REMEMBERED * sizeof *deleted)))
        deleted[deleted_count++ % REMEMBERED] = *timer->handle.record;
    lt_handle_release(&timer->handle, call);
    HASH_DEL(timers, timer);
    lt_free(timer, sizeof *timer);
    return true;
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
    struct lt_text detail = LT_DESCRIBE(record, "timer on %s", clock_name(clock));

    if (event && event->sigev_notify == SIGEV_THREAD)
        lt_text_add(&detail, " that starts a thread");
    else if (!event || event->sigev_notify != SIGEV_NONE)
        lt_text_printf(&detail, " that sends signal %u", (unsigned)(event ? event->sigev_signo : SIGALRM));
}

void lt_timer_created(timer_t id, clockid_t clock, const struct sigevent *event, lt_ref stack)
{
    struct timer *timer;

    if (!lt_enter_locked())
        return;
    forget((uintptr_t)id, NULL);
    if ((timer = lt_alloc(sizeof *timer))) {
        timer->id = (uintptr_t)id;
        describe(
            lt_handle_begin(&timer->handle, LT_TIMER, timer->id, (struct lt_origin){"timer_create", stack}),
            clock, event);
        lt_handle_publish(&timer->handle);
        HASH_ADD(hh, timers, id, sizeof timer->id, timer);
    }
    lt_leave_locked();
}

static struct lt_misuse_record *suspect(uintptr_t id)
{
    for (size_t age = 1; age <= REMEMBERED && age <= deleted_count; age++) {
        const struct lt_handle_record *earlier = &deleted[(deleted_count - age) % REMEMBERED];

        if (earlier->id != id)
            continue;
        struct lt_misuse_record draft =
            lt_misuse_draft(LT_RELEASED_TWICE, LT_TIMER, id, earlier, "timer_delete");
        return lt_misuse_suspect(&draft);
    }
    return NULL;
}

struct lt_misuse_record *lt_timer_deleting(timer_t id)
{
    if (!lt_enter_locked())
        return NULL;
    struct lt_misuse_record *suspicion =
        forget((uintptr_t)id, "timer_delete") ? NULL : suspect((uintptr_t)id);
    lt_leave_locked();
    return suspicion;
}

void lt_timer_deleted(struct lt_misuse_record *suspicion, int error)
{
    if (suspicion && lt_enter()) {
        lt_misuse_settle(suspicion, error);
        lt_leave();
    }
}

/* A child inherits no timers. */
static void after_fork(void)
{
    timers = NULL;
    deleted_count = 0;
}

const struct lt_tracker lt_timer_tracker = {
    .after_fork = after_fork,
};
