/* Finds descriptors that another program inherits by accident, because they lack FD_CLOEXEC. These are for
 * hooks, and enter the guard themselves, in a vfork child too. */
#pragma once

#include <spawn.h>

#include "core/guard.h"

/* Call before `call` starts `program`. `actions` may be NULL. If the program does not start, give the result
 * to lt_cloexec_retract(). */
uint64_t lt_cloexec_check(const char *call, const char *program, const posix_spawn_file_actions_t *actions);
void lt_cloexec_retract(uint64_t attempt);

/* The program has shown that it means other programs to have these: by dup2, by clearing FD_CLOEXEC, or by
 * sparing them when it closed the rest. */
void lt_cloexec_intended(unsigned first, unsigned last);
/* The program has read FD_CLOEXEC, and found it clear. Between a fork and its exec that shows intent too: it
 * is all that Python does for a descriptor in pass_fds. */
void lt_cloexec_queried(int fd);
