/* The state of one process at its end, for `leaktrail postmortem`. */
#ifndef EXAMINE_H
#define EXAMINE_H

#include "judge/histories.h"

/* `findings` are those that the process has contributed to. */
struct autopsy *examine(const struct handles *handles, const struct list *findings);

#endif
