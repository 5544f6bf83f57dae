/* How much a process held as each of its tests ended. */
#ifndef LEVELS_H
#define LEVELS_H

#include "judge/histories.h"

/* Raises `live` and `live_bytes` of the process's tests to what its ledger shows. */
void measure_levels(const struct handles *handles);

#endif
