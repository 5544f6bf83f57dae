/* Shared memory, semaphores and queues that outlast their process. A ledger says what its process created and
 * what it removed, and the command matches those over the whole run. */
#pragma once

#include "record/tracker.h"

/* An object as a call names it. */
struct lt_ipc_target {
    enum lt_ipc_type type;
    const char *prefix, *name; /* NULL for System V */
    int number;
};

/* For hooks, after a call that succeeded; these do their own lt_enter(). */

/* `began` is from before the call, since another process may remove the object before that returns. `stack`
 * may be zero. */
void lt_ipc_created(struct lt_ipc_target target, const char *noun, const char *call, lt_ref stack,
                    uint64_t began, uint64_t bytes);
void lt_ipc_removed(struct lt_ipc_target target, const char *call);
/* For any file, which counts if it was in /dev/shm. */
void lt_ipc_unlinked(int directory, const char *path, const char *call);
/* Whether the path names something directly in /dev/shm. Changes errno. */
bool lt_is_in_shm_directory(int directory, const char *path);

extern const struct lt_tracker lt_shm_tracker;
