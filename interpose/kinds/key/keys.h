/* Keys of thread-specific data. These are for hooks, and do their own lt_enter(). */
#pragma once

#include "record/tracker.h"

/* After the real call has stored the key in `place`. */
void lt_key_created(const unsigned *place, const char *call);
/* Before the real call, after which another thread may get the same number. */
void lt_key_deleting(unsigned key, const char *call);

extern const struct lt_tracker lt_key_tracker;
