/* Records the programs and children that a process starts, so that the command can tell if a dump is missing.
 * These are for hooks, outside the guard. */
#pragma once

#include "core/guard.h"

/* What a spawn record needs from before the call. */
struct lt_spawn_record lt_spawn_begin(enum lt_spawn_type type, const char *program);
/* Returns the record, which lt_exec_failed() can take back; or NULL. */
struct lt_spawn_record *lt_spawn_done(struct lt_spawn_record spawn, int pid);
void lt_child_killed(int pid, int signal_number);

/* Call before an exec, and give the result to lt_exec_failed() if it returns. */
struct lt_spawn_record *lt_exec_begin(const char *program);
void lt_exec_failed(struct lt_spawn_record *spawn);

void lt_spawns_after_fork(void);
