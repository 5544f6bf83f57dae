/* The life of the process: start-up, fork and the ways to end. */
#pragma once

#include "record/tracker.h"

/* Opens the ledger and starts the trackers, which end with NULL. Runs inside the guard. Returns false if
 * nothing is to be recorded. */
bool lt_process_start(const struct lt_tracker *const *trackers);

/* Call just before _exit. It keeps the lock, so that other threads cannot write after the seal. */
void lt_process_quit(int status);

/* Whether the program would have passed without the rounds that --repeat added. main.c sets this. */
extern bool (*lt_failure_is_ours)(void);
/* Judges the memory and ends the recording, as exit() does. */
void lt_process_finish(int status);
