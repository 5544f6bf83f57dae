/* POSIX timers. These are for hooks, and do their own lt_enter(). */
#pragma once

#include <signal.h>
#include <time.h>

#include "record/tracker.h"

/* `event` may be NULL. */
void lt_timer_created(timer_t id, clockid_t clock, const struct sigevent *event, lt_ref stack);
/* Call before the real release, after which another thread may get the same id. Returns the suspicion of a
 * second release, or NULL, for lt_timer_deleted(). */
struct lt_misuse_record *lt_timer_deleting(timer_t id);
void lt_timer_deleted(struct lt_misuse_record *suspicion, int error);

extern const struct lt_tracker lt_timer_tracker;
