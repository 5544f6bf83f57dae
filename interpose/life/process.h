/* The life of the process: start-up, children, exec and the ways to end. */
#pragma once

#include "core/guard.h"

/* Starts recording, the first time that it is called. */
void lt_process_start(void);

/* What a spawn record needs from before the call. */
struct lt_spawn_record lt_spawn_begin(enum lt_spawn_type type, const char *program);
/* Returns the record, which lt_exec_failed() can take back; or NULL. */
struct lt_spawn_record *lt_spawn_done(struct lt_spawn_record spawn, int pid);
void lt_child_killed(int pid, int signal_number);

/* Call before an exec, and give the result to lt_exec_failed() if it returns. */
struct lt_spawn_record *lt_exec_begin(const char *program);
void lt_exec_failed(struct lt_spawn_record *spawn);

/* Call just before _exit. It keeps the lock, so that other threads cannot write after the seal. */
void lt_process_quit(int status);
