/* How much memory the process uses, by the kernel's and the allocator's own account. */
#pragma once

#include "core/guard.h"

/* The heap's tracker sets this while it sees every call into glibc's allocator. Only then is it certain that
 * a thread inside the guard holds none of the allocator's locks. */
extern bool lt_usage_may_ask_allocator;

/* Runs inside lt_enter(), without the lock. Unless it is `urgent`, the allocator is asked only while that is
 * cheap. */
struct lt_usage lt_usage_now(bool urgent);

/* The number that follows `label` in a small file, or zero. With "" it is the file's first. */
uint64_t lt_number_in(const char *path, const char *label);
