/* What the Python adapter calls for pytest's marker and plugin, beyond the functions for all adapters. */
#pragma once

#include "core/guard.h"

/* Leaks of these kinds in the scope are known. Returns 0 if the list names something that is no kind. */
LT_EXPORT int leaktrail_python_allow(uint64_t id, const char *kinds);
/* Changes with whatever can give a test a finding though it holds no handle at its end: a child, or misuse.
 */
LT_EXPORT uint64_t leaktrail_python_incidents(void);
/* The child is leaktrail's own command, so it is not listed as unwatched. */
LT_EXPORT void leaktrail_python_disown(int pid);
