/* Only `leaktrail run` can see that a process which nobody watched has removed an `shm`. It says so in its
 * own ledger, so that the verdict is the same later and on any machine. */
#pragma once

#include "base/list.h"

/* `dumps` are those of the run that this process has just launched. The records go into its file, and into
 * the copy among them. */
void shm_note_removed(const struct list *dumps);
