#include "life/handlers.h"

#include "life/crash.h"

enum {
    FIRST_REAL_TIME = 32
};

typedef void full_handler(int, siginfo_t *, void *);

/* Apart, so that a signal which races with a change never reaches a handler in the wrong form. */
static _Atomic(sighandler_t) plain[FIRST_REAL_TIME], with_info[FIRST_REAL_TIME];

/* The last call is a jump, so that a handler which prints its stack finds no frame of ours. Some plain
 * handlers read the context too, which x86-64 passes to all. */
static void on_plain(int number, siginfo_t *info, void *context)
{
    if (!lt_defer_signal(number, NULL))
        ((full_handler *)(void *)plain[number])(number, info, context);
}

static void on_with_info(int number, siginfo_t *info, void *context)
{
    if (!lt_defer_signal(number, info))
        ((full_handler *)(void *)with_info[number])(number, info, context);
}

static bool has_slot(int number)
{
    return number > 0 && number < FIRST_REAL_TIME;
}

struct lt_handlers lt_handlers_of(int number)
{
    return has_slot(number) ? (struct lt_handlers){plain[number], with_info[number]}
                            : (struct lt_handlers){0};
}

sighandler_t lt_handler_wrap(int number, sighandler_t handler, int flags)
{
    if (handler == SIG_DFL || handler == SIG_IGN || handler == SIG_HOLD || handler == SIG_ERR ||
        (void *)handler == (void *)on_plain || (void *)handler == (void *)on_with_info)
        return handler;
    lt_has_handlers = true;
    if (lt_crash_watches(number) || lt_in_vfork_child())
        return handler;
    /* Sending a signal again would change the order of real-time ones, and find a one-shot handler gone. */
    if (!has_slot(number) || flags & SA_RESETHAND || !*lt_recording) {
        lt_must_block = true;
        return handler;
    }
    (flags & SA_SIGINFO ? with_info : plain)[number] = handler;
    return (sighandler_t)(flags & SA_SIGINFO ? (void *)on_with_info : (void *)on_plain);
}

sighandler_t lt_handler_unwrap(sighandler_t handler, struct lt_handlers before)
{
    return (void *)handler == (void *)on_plain       ? before.plain
           : (void *)handler == (void *)on_with_info ? before.with_info
                                                     : handler;
}
