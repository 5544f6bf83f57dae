/* Keeps our handlers for fatal signals, and our signal stacks, out of the program's sight. */
#include <signal.h>

#include "core/signal_stack.h"
#include "life/crash.h"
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
    struct sigaction believed;
    int result;

    if (action)
        notice(action->sa_handler);
    if (!lt_crash_watches(number))
        return REAL(sigaction)(number, action, old);
    believed = lt_crash_apparent(number);
    if ((result = REAL(sigaction)(number, action, old)) == 0 && old)
        lt_crash_disguise(old, &believed);
    if (action)
        lt_crash_adopt(number);
    return result;
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int number, sighandler_t handler)
{
    struct sigaction believed, old;

    notice(handler);
    if (!lt_crash_watches(number))
        return real(number, handler);
    believed = lt_crash_apparent(number);
    old.sa_handler = real(number, handler);
    lt_crash_disguise(&old, &believed);
    lt_crash_adopt(number);
    return old.sa_handler;
}

LT_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(REAL(signal), number, handler);
}

LT_EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
    return set_handler(REAL(ssignal), number, handler);
}

LT_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return set_handler(REAL(bsd_signal), number, handler);
}

LT_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return set_handler(REAL(sysv_signal), number, handler);
}

/* What `signal` becomes under -std=c11. */
LT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(REAL(__sysv_signal), number, handler);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

LT_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    return set_handler(REAL(sigset), number, handler);
}

LT_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = REAL(sigaltstack)(stack, old);

    if (result == 0)
        lt_signal_stack_hide(stack != NULL, old);
    return result;
}
