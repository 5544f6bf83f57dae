/* POSIX timers. The first two are for hooks, and do their own lt_enter(). */
#ifndef LT_TIMERS_H
#define LT_TIMERS_H

#include <signal.h>
#include <time.h>

#include "core/guard.h"

/* `event` may be NULL. */
void lt_timer_created(timer_t id, clockid_t clock, const struct sigevent *event, lt_ref stack);
/* Call before the real release, after which another thread may get the same id. It is refused only for a
 * timer that does not exist. */
void lt_timer_deleting(timer_t id);

/* A child inherits none. */
void lt_timers_after_fork(void);

#endif
