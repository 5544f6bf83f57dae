/* The state of one process at its end, for `leaktrail postmortem`. */
#pragma once

#include "judge/histories.h"

/* `findings` are those that the process has contributed to. */
struct autopsy *examine(const struct handles *handles, const struct list *findings);
