/* A detached thread signals that it is done a little before it really ends, and so does a child that a
 * handler reaps. So that the verdict does not depend on the scheduler, such a task is given time to end
 * before it is judged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The `wait` step of record/tracker.h. */
void lt_tasks_wait(bool at_exit, uint64_t scope_id);
