/* Records the stack of a thread that dies, or that `leaktrail run --timeout` asks for it.
 *
 * Where the program leaves a fatal signal to the kernel, we handle it, and then let it take its course. Where
 * it has a handler, ours only notes the fault and jumps there. Either way the program sees the disposition
 * that it set. */
#pragma once

#include <signal.h>

#include "core/guard.h"

/* These run inside the guard. */
void lt_crash_start(void);
/* Records a crash if the process is exiting from its own handler for one. */
void lt_crash_check_exit(int status);

/* These are safe anywhere. */
bool lt_crash_watches(int number);
/* The action as the program set it. */
struct sigaction lt_crash_program_action(int number);
/* Turns an action that the kernel has reported into `program_action`, if it is ours. */
void lt_crash_hide_handler(struct sigaction *action, const struct sigaction *program_action);
/* Call after the program has changed the action. */
void lt_crash_wrap_action(int number);
void lt_crash_before_abort(void);
