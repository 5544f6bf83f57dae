/* Which findings of a run with a failed call are no fault: a program may answer a failure by giving up. */
#pragma once

#include "lineage/process.h"
#include "model/finding.h"

/* `process` has the finding, and `provoked` had the failed call. */
enum excuse purpose_excuse(const struct finding *finding, const struct process *process,
                           const struct process *provoked, const struct provocation *call);
/* Whether it aborted, or called exit() or _exit() with a status that is not zero. */
bool process_ended_on_purpose(const struct process *process);
