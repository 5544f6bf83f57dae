/* Descriptors that pass to another program. All of these are for hooks, and enter the guard themselves, in a
 * vfork child too. */
#pragma once

#include <spawn.h>

#include "core/guard.h"

/* Call before `call` starts `program`. `actions` may be NULL. If the program does not start, give the result
 * to lt_passing_failed(). */
uint64_t lt_passing_begin(const char *call, const char *program, const posix_spawn_file_actions_t *actions);
void lt_passing_failed(uint64_t attempt);

/* The program has shown that it means other programs to have these: by dup2, by clearing FD_CLOEXEC, or by
 * sparing them when it closed the rest. */
void lt_passing_meant(unsigned first, unsigned last);
/* It has asked for FD_CLOEXEC, and found it clear. Between a fork and its exec that counts too: Python does
 * no more for one of its pass_fds. */
void lt_passing_checked(int fd);
