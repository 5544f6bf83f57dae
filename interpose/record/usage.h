/* How much memory the process uses, by the kernel's and the allocator's own account. */
#pragma once

#include "core/guard.h"

/* Runs inside lt_enter(), without the lock. Unless it is `urgent`, the allocator is asked only while that is
 * cheap. */
struct lt_usage lt_usage_now(bool urgent);

/* The number that follows `label` in a small file, or zero. With "" it is the file's first. */
uint64_t lt_number_in(const char *path, const char *label);
