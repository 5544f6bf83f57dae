#include "life/crash.h"

#include "core/ledger.h"
#include "kinds/task/tasks.h"
#include "os/arch.h"
#include "os/libc.h"
#include "record/scope.h"
#include "record/thread.h"
#include "stack/stack.h"
#include "stack/trace.h"

enum {

    LOCK_PATIENCE_MS = 1000,
    NEAR_STACK_POINTER = 64 * 1024,
};

static struct sigaction program_actions[NSIG];

/* A fault that went to a handler of the program's. Nothing tells us when the handler is done. */
struct fault {
    const ucontext_t *context;
    uintptr_t ip, address;
    int16_t signal, code;
    uint32_t flags;
};

static _Thread_local struct {
    struct fault faults[4];    /* the last, then those whose handlers it may have interrupted */
    const siginfo_t *dying_of; /* while its stack is being recorded */
} self;

bool lt_crash_watches(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

static struct lt_crash_record describe(const siginfo_t *info, const ucontext_t *context)
{
    struct lt_crash_record crash = {.signal = info->si_signo, .code = info->si_code};

    if (info->si_code > 0) {
        crash.address = (uintptr_t)info->si_addr;
        if (info->si_signo == SIGSEGV &&
            crash.address - lt_context_sp(context) + NEAR_STACK_POINTER < 2 * (uintptr_t)NEAR_STACK_POINTER)
            crash.flags = LT_OVERFLOW;
    }
    return crash;
}

/* The thread may have been anywhere, even inside the guard. The native stack goes in first, since reading
 * Python's frames may fault again. */
static void record_stack(struct lt_crash_record *draft, const ucontext_t *context)
{
    bool interrupted_us = lt_self.lock_depth;

    lt_self.busy = true;
    if (!lt_try_lock(LOCK_PATIENCE_MS))
        return;
    lt_pending_drop_below(lt_context_sp(context) - 1);
    lt_thread_records_reclaim(false);
    if (!interrupted_us)
        lt_tasks_reconcile();
    const struct lt_stack *stack = lt_stack_interrupted(context, false);
    draft->moment = (struct lt_moment){lt_now(), stack ? stack->ref : 0, lt_scope_ref(), lt_self_id(), 0};
    struct lt_crash_record *record = lt_ledger_append(LT_CRASH, draft, sizeof *draft, NULL);
    if ((stack = lt_stack_interrupted(context, true)))
        record->moment.stack = stack->ref;
    lt_unlock();
}

static bool is_recording(void)
{
    return *lt_recording && !lt_is_other_process();
}

/* Records this thread's stack if the signal is the request of `leaktrail run --timeout`. The thread then
 * sleeps until it is killed, since returning would show it an EINTR. */
static bool answer_request(const siginfo_t *info, const ucontext_t *context)
{
    struct lt_crash_record answer = {.flags = LT_REQUESTED};

    if (info->si_signo != LT_STACK_REQUEST || info->si_code != SI_QUEUE ||
        info->si_value.sival_int != LT_STACK_REQUEST_VALUE)
        return false;
    if (lt_self.lock_depth || !is_recording())
        return true;
    record_stack(&answer, context);
    lt_sleep(60000 * LT_MILLISECOND);
    return true;
}

/* Queues the signal again with its default action. It arrives as our handler returns, so the core dump shows
 * the original signal in the original place. Under qemu-user it is sent plainly, since qemu would take a
 * queued fault for one in its own code. */
static void raise_again(const siginfo_t *info)
{
    LT_LIBC(sigaction)(info->si_signo, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (lt_emulated() || !lt_signal_queue(lt_pid(), lt_thread_id(), info))
        lt_signal_self(info->si_signo);
}

static struct lt_crash_record recall(const struct fault *fault)
{
    return (struct lt_crash_record){
        .signal = fault->signal, .code = fault->code, .address = fault->address, .flags = fault->flags};
}

/* The first fault whose handler is still running. A JVM's, for one, faults again while it writes its report.
 */
static const struct fault *unfinished_fault(void)
{
    for (size_t i = LT_COUNT(self.faults); i-- > 0;)
        if (self.faults[i].context && lt_walk_passes(self.faults[i].context))
            return &self.faults[i];
    return NULL;
}

static void remember_fault(const siginfo_t *info, const ucontext_t *context)
{
    struct lt_crash_record crash = describe(info, context);
    size_t size = sizeof self.faults - sizeof *self.faults;

    while (self.faults[0].context && (uintptr_t)self.faults[0].context <= (uintptr_t)context) {
        memmove(self.faults, self.faults + 1, size);
        self.faults[LT_COUNT(self.faults) - 1].context = NULL;
    }
    memmove(self.faults + 1, self.faults, size);
    self.faults[0] = (struct fault){
        context,    lt_context_ip(context), crash.address, (int16_t)crash.signal, (int16_t)crash.code,
        crash.flags};
}

static void on_fatal(int number, siginfo_t *info, void *context)
{
    struct lt_crash_record crash = describe(info, context);

    if (self.dying_of) {
        raise_again(self.dying_of);
        lt_signal_mask(SIG_UNBLOCK, LT_SIGNAL_BIT(self.dying_of->si_signo), NULL);
    }
    if (answer_request(info, context))
        return;
    if (is_recording()) {
        self.dying_of = info;
        lt_ledger->status = number;
        lt_self.busy = true;
        /* The program's handler has given up on a fault, and raised this. */
        if (self.faults[0].context && self.faults[0].ip == lt_context_ip(context)) {
            crash = recall(self.faults);
        } else if (!lt_self.lock_depth && lt_try_lock(LOCK_PATIENCE_MS)) {
            const struct fault *fault = unfinished_fault();

            if (fault) {
                crash = recall(fault);
                context = (void *)fault->context;
            }
            lt_unlock();
        }
        record_stack(&crash, context);
        self.dying_of = NULL;
    }
    lt_signal_mask(SIG_BLOCK, LT_SIGNAL_BIT(number), NULL);
    raise_again(info);
}

static void install_fatal(int number)
{
    struct sigaction action = {.sa_sigaction = on_fatal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};

    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigdelset(&action.sa_mask, SIGBUS);
    LT_LIBC(sigaction)(number, &action, NULL);
}

/* If the handler returns, abort() kills the process by a route without hooks. */
__attribute__((noinline)) static void note_abort(const ucontext_t *context)
{
    struct lt_crash_record crash = {.signal = SIGABRT, .flags = LT_HANDLED};
    bool was_busy = lt_self.busy, was_holding = lt_self.deferring;
    int saved_errno = errno;

    if (!lt_self.lock_depth && is_recording()) {
        record_stack(&crash, context);
        lt_self.busy = was_busy;
        if (!was_busy)
            lt_catch_up();
        else if (!was_holding)
            lt_release_signals();
    }
    errno = saved_errno;
}

__attribute__((noinline)) static void *note_fault(int number, const siginfo_t *info,
                                                  const ucontext_t *context)
{
    void *handler = (void *)program_actions[number].sa_sigaction;
    static atomic_bool noted_abort;

    if (answer_request(info, context) ||
        (number == SIGABRT && !lt_self.holding_signals && lt_defer_signal(number, info)))
        return NULL;
    if (number == SIGABRT && !atomic_exchange(&noted_abort, true))
        note_abort(context);
    remember_fault(info, context);
    if (program_actions[number].sa_flags & SA_RESETHAND) {
        program_actions[number].sa_handler = SIG_DFL;
        install_fatal(number);
    }
    return handler;
}

/* The last call is a jump, so that a handler which prints its stack finds no frame of ours. */
static void on_handled(int number, siginfo_t *info, void *context)
{
    void (*handler)(int, siginfo_t *, void *) = note_fault(number, info, context);

    if (handler && (void *)handler != (void *)SIG_IGN)
        handler(number, info, context);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_fatal || action->sa_sigaction == on_handled;
}

struct sigaction lt_crash_program_action(int number)
{
    return program_actions[number];
}

void lt_crash_hide_handler(struct sigaction *action, const struct sigaction *program_action)
{
    if (is_ours(action))
        *action = *program_action;
}

static void wrap_action(int number)
{
    struct sigaction action = {0};

    if (LT_LIBC(sigaction)(number, NULL, &action) == 0 && !is_ours(&action)) {
        program_actions[number] = action;
        if (action.sa_handler == SIG_DFL) {
            install_fatal(number);
        } else if (action.sa_handler != SIG_IGN) {
            action.sa_sigaction = on_handled;
            action.sa_flags = (int)((unsigned)action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
            LT_LIBC(sigaction)(number, &action, NULL);
        }
    }
}

void lt_crash_wrap_action(int number)
{
    int saved_errno = errno;

    if (is_recording())
        wrap_action(number);
    errno = saved_errno;
}

/* From glibc 2.41 on, abort() takes away the handler of a blocked SIGABRT before it unblocks it. */
void lt_crash_before_abort(void)
{
    struct sigaction action = {0};

    if (is_recording() && LT_LIBC(sigaction)(SIGABRT, NULL, &action) == 0 && action.sa_sigaction == on_fatal)
        lt_signal_mask(SIG_UNBLOCK, LT_SIGNAL_BIT(SIGABRT), NULL);
}

void lt_crash_start(void)
{
    for (int number = 1; number < NSIG; number++)
        if (lt_crash_watches(number))
            wrap_action(number);
}

void lt_crash_check_exit(int status)
{
    const struct fault *fault = status ? unfinished_fault() : NULL;

    if (fault) {
        struct lt_crash_record crash = recall(fault);

        crash.flags |= LT_EXITED;
        record_stack(&crash, fault->context);
    }
}
