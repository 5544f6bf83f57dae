/* Keeps our handlers for fatal signals, and our signal stacks, out of the program's sight. */
#include <signal.h>
#include <stdlib.h>

#include "core/signal_stack.h"
#include "life/crash.h"
#include "os/arch.h"
#include "os/libc.h"

/* The headers hide this under _GNU_SOURCE. */
sighandler_t bsd_signal(int number, sighandler_t handler);

static void notice(sighandler_t handler)
{
    if (handler != SIG_DFL && handler != SIG_IGN)
        lt_has_handlers = true;
}

LT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    int result;

    if (action)
        notice(action->sa_handler);
    if (!lt_crash_watches(number))
        return REAL(sigaction)(number, action, old);
    struct sigaction program_action = lt_crash_program_action(number);
    if ((result = REAL(sigaction)(number, action, old)) == 0 && old)
        lt_crash_hide_handler(old, &program_action);
    if (action)
        lt_crash_wrap_action(number);
    return result;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number, sighandler_t handler)
{
    struct sigaction old;

    notice(handler);
    if (!lt_crash_watches(number))
        return real(number, handler);
    struct sigaction program_action = lt_crash_program_action(number);
    old.sa_handler = real(number, handler);
    lt_crash_hide_handler(&old, &program_action);
    lt_crash_wrap_action(number);
    return old.sa_handler;
}

#define SETS_HANDLER(function)                                                                               \
    LT_EXPORT sighandler_t function(int number, sighandler_t handler)                                        \
    {                                                                                                        \
        return set_handler(REAL(function), number, handler);                                                 \
    }

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
SETS_HANDLER(signal)
SETS_HANDLER(ssignal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal) /* what `signal` becomes under -std=c11 */
SETS_HANDLER(sigset)

LT_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = REAL(sigaltstack)(stack, old);

    if (result == 0)
        lt_signal_stack_hide(stack != NULL, old);
    return result;
}

void *lt_before_abort(void);

__attribute__((used)) void *lt_before_abort(void)
{
    lt_crash_before_abort();
    return REAL(abort);
}

/* A debugger and a core dump show no frame of ours. */
LT_FRAMELESS_HOOK(abort, lt_before_abort);
