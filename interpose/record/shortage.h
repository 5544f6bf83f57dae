/* An acquisition that failed for lack of resources. */
#pragma once

#include "core/guard.h"

/* Does nothing unless the error is ENOMEM, EMFILE, ENFILE or EAGAIN. Runs inside the guard, without the lock.
 * `bytes` may be zero. */
void lt_shortage(enum lt_kind kind, const char *call, int error, uint64_t bytes);
/* The same from outside the guard. */
void lt_acquire_failed(enum lt_kind kind, const char *call, int error, uint64_t bytes);

void lt_shortages_after_fork(void);
