/* Puts a function of ours before each of the program's signal handlers, which makes a signal wait while its
 * thread is recording. That spares descriptor calls the two system calls that would block it. life/crash.h
 * has the fatal signals. All of this is safe anywhere. */
#pragma once

#include <signal.h>

#include "core/guard.h"

/* What the program has set for a signal, in either form. */
struct lt_handlers {
    sighandler_t plain, with_info;
};

struct lt_handlers lt_handlers_of(int number);
/* Returns what to give the kernel in place of `handler`. `flags` are as for sigaction(). */
sighandler_t lt_handler_wrap(int number, sighandler_t handler, int flags);
/* Returns what the program is to see in place of what the kernel had. */
sighandler_t lt_handler_unwrap(sighandler_t handler, struct lt_handlers before);
