/* Keeps our signal handlers, and our signal stacks, out of the program's sight. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "core/signal_stack.h"
#include "life/crash.h"
#include "life/handlers.h"
#include "os/arch.h"
#include "os/libc.h"

/* The headers hide this under _GNU_SOURCE. */
sighandler_t bsd_signal(int number, sighandler_t handler);

LT_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    const struct lt_handlers before = lt_handlers_of(number);
    struct sigaction wrapped;
    int result;

    if (action) {
        wrapped = *action;
        wrapped.sa_handler = lt_handler_wrap(number, action->sa_handler, action->sa_flags);
        action = &wrapped;
    }
    if (!lt_crash_watches(number)) {
        if ((result = REAL(sigaction)(number, action, old)) == 0 && old)
            old->sa_handler = lt_handler_unwrap(old->sa_handler, before);
        return result;
    }
    struct sigaction program_action = lt_crash_program_action(number);
    if ((result = REAL(sigaction)(number, action, old)) == 0 && old)
        lt_crash_hide_handler(old, &program_action);
    if (action)
        lt_crash_wrap_action(number);
    return result;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number, sighandler_t handler,
                                int flags)
{
    const struct lt_handlers before = lt_handlers_of(number);
    struct sigaction old;

    handler = lt_handler_wrap(number, handler, flags);
    if (!lt_crash_watches(number))
        return lt_handler_unwrap(real(number, handler), before);
    struct sigaction program_action = lt_crash_program_action(number);
    old.sa_handler = real(number, handler);
    lt_crash_hide_handler(&old, &program_action);
    lt_crash_wrap_action(number);
    return old.sa_handler;
}

#define SETS_HANDLER(function, flags)                                                                        \
    LT_EXPORT sighandler_t function(int number, sighandler_t handler)                                        \
    {                                                                                                        \
        return set_handler(REAL(function), number, handler, flags);                                          \
    }

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
SETS_HANDLER(signal, 0)
SETS_HANDLER(ssignal, 0)
SETS_HANDLER(bsd_signal, 0)
SETS_HANDLER(sysv_signal, (int)SA_RESETHAND)
SETS_HANDLER(__sysv_signal, (int)SA_RESETHAND) /* what `signal` becomes under -std=c11 */
SETS_HANDLER(sigset, 0)

/* Such a cancellation arrives by a signal whose handler is glibc's own. */
LT_EXPORT int pthread_setcanceltype(int type, int *old)
{
    if (type == PTHREAD_CANCEL_ASYNCHRONOUS)
        lt_must_block = true;
    return REAL(pthread_setcanceltype)(type, old);
}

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
