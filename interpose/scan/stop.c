/* The signal is the one that glibc reserves for setuid() in threaded programs. A program cannot block,
 * handle or wait for it through glibc, so it reaches threads that block "all" signals and disturbs no handler
 * of theirs. glibc's own uses are passed on. */
#include "scan/stop.h"

#include <fcntl.h>
#include <signal.h>

#include "core/guard.h"
#include "core/pool.h"
#include "core/proc.h"
#include "core/text.h"
#include "os/arch.h"

enum {
    FIRST_PATIENCE_MS = 40,
    LAST_PATIENCE_MS = 3000,
    PARKED_MS = 5000,
    PF_IO_WORKER = 0x10,
};

enum state {
    ASKED,
    ANSWERING,
    SETTLED
};

static struct lt_kernel_action glibc_action;
static struct lt_stopped *_Atomic threads;
static atomic_bool resumed;
static int process_id;

static struct lt_stopped *find(int id)
{
    struct lt_stopped *thread = threads;

    while (thread && thread->id != id)
        thread = thread->next;
    return thread;
}

static void ask(struct lt_stopped *thread)
{
    siginfo_t info = {.si_signo = LT_STOP_SIGNAL, .si_code = SI_QUEUE};

    info.si_pid = process_id;
    info.si_value.sival_ptr = thread;
    thread->queued = true;
    if (!lt_signal_queue(process_id, thread->id, &info))
        thread->queued = false;
}

/* For a thread that was asked while it was busy. */
static void stop_self(void)
{
    struct lt_stopped *thread = find((int)lt_thread_id());

    if (thread)
        ask(thread);
}

static void answer(struct lt_stopped *thread, const ucontext_t *context)
{
    unsigned asked = ASKED;

    if (atomic_compare_exchange_strong(&thread->state, &asked, ANSWERING)) {
        thread->context = context;
        thread->sp = lt_context_sp(context);
        thread->thread_pointer = lt_thread_pointer();
        thread->stack = lt_self.stack;
        thread->state = SETTLED;
        lt_futex_wake(&thread->state);
    }
    while (!resumed && thread->state == SETTLED)
        lt_futex_wait(&thread->state, SETTLED, 1000 * LT_MILLISECOND);
    /* The program must not see an EINTR of our making. To it, the thread is still blocked when it ends. */
    if (lt_context_interrupted_call(context, lt_readable))
        lt_sleep(PARKED_MS * LT_MILLISECOND);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;

    if (info->si_code != SI_QUEUE || info->si_pid != process_id) {
        glibc_action.handler(number, info, context);
    } else {
        struct lt_stopped *thread = info->si_value.sival_ptr;

        thread->heard = true;
        thread->queued = false;
        if (lt_self.busy) {
            lt_self.stop = stop_self;
            lt_self.pending = true;
        } else {
            answer(thread, context);
        }
    }
    errno = saved_errno;
}

/* Fails if glibc has started no thread, so that any there are come from raw system calls. */
static bool take_signal(void)
{
    if (!lt_signal_action(LT_STOP_SIGNAL, NULL, &glibc_action) || !(glibc_action.flags & SA_SIGINFO))
        return false;
    struct lt_kernel_action action = glibc_action;
    action.handler = on_signal;
    action.mask = UINT64_MAX;
    return lt_signal_action(LT_STOP_SIGNAL, &action, NULL);
}

static char report[2048];

static bool lists_signal(const char *label, int number)
{
    return lt_number_after(report, label, 16) & LT_SIGNAL_BIT(number);
}

/* qemu-user has a thread of its own, and gives the kernel our signal under a number that is two higher. A
 * thread that is in our handler has it blocked as well, and there may sleep on a lock of qemu's. */
static bool blocks_our_signal(const struct lt_stopped *thread)
{
    if (!lt_emulated())
        return lists_signal("SigBlk:", LT_STOP_SIGNAL);
    return lists_signal("SigBlk:", LT_STOP_SIGNAL + 2) && !thread->heard &&
           (!thread->queued || lists_signal("SigPnd:", LT_STOP_SIGNAL + 2));
}

/* Whether the scan can go ahead without an answer from this thread: it has ended, runs no code of the
 * program's, or sleeps with the signal blocked, as glibc's AIO workers do. For the last kind, `sp` gets its
 * stack pointer. */
static bool needs_no_answer(struct lt_stopped *thread, uintptr_t *sp)
{
    struct lt_task_status status;
    int error = lt_proc_status(process_id, thread->id, &status);
    const char *at = report;

    if (error)
        return error == ENOENT || error == ESRCH;
    if (status.state == 'Z' || status.state == 'X' || status.flags & PF_IO_WORKER)
        return true;
    if (status.state != 'S' || lt_proc_read(process_id, thread->id, "status", report, sizeof report) ||
        !blocks_our_signal(thread) || lt_proc_read(process_id, thread->id, "syscall", report, sizeof report))
        return false;
    /* The line has the call's number, six arguments, sp and pc. */
    for (int i = 0; i < 7 && (at = strstr(at, " 0x")); i++)
        at += strlen(" 0x");
    if (at)
        *sp = lt_parse_number(&at, 16);
    return at != NULL;
}

static bool wait_for(struct lt_stopped *thread, uint64_t deadline)
{
    unsigned state;

    while ((state = thread->state) != SETTLED) {
        uintptr_t sp = 0;

        lt_futex_wait(&thread->state, state, 5 * LT_MILLISECOND);
        state = ASKED;
        if (thread->state == ASKED && needs_no_answer(thread, &sp) &&
            atomic_compare_exchange_strong(&thread->state, &state, SETTLED))
            thread->sp = sp;
        else if (lt_now() > deadline)
            return false;
    }
    return true;
}

static void add_thread(int directory, int id, void *own_id)
{
    struct lt_stopped *thread;

    (void)directory;
    if (id == *(const int *)own_id || find(id) || !(thread = lt_alloc(sizeof *thread)))
        return;
    thread->id = id;
    thread->next = threads;
    threads = thread;
}

static int add_threads(int directory, void *own_id)
{
    return lt_list_numbers(directory, add_thread, own_id) ? 0 : EIO;
}

static bool list_threads(void)
{
    int own_id = (int)lt_thread_id(), error;
    char path[32];

    lt_format(path, sizeof path, "/proc/%u/task", (unsigned)process_id);
    lt_lock();
    error = lt_with_file(path, O_RDONLY | O_DIRECTORY, add_threads, &own_id);
    lt_unlock();
    return !error;
}

static bool stop_listed(bool signalling, uint64_t patience)
{
    uint64_t deadline = lt_now() + patience * LT_MILLISECOND;

    for (struct lt_stopped *thread = threads; signalling && thread; thread = thread->next)
        if (thread->state == ASKED && !thread->queued)
            ask(thread);
    for (struct lt_stopped *thread = threads; thread; thread = thread->next)
        if (!wait_for(thread, deadline))
            return false;
    return true;
}

/* A stopped thread may hold an allocator's lock that a thread inside a hook is waiting for. */
static void let_run_briefly(void)
{
    for (struct lt_stopped *thread = threads; thread; thread = thread->next) {
        if (thread->state == SETTLED && thread->context &&
            !lt_context_interrupted_call(thread->context, lt_readable)) {
            thread->context = NULL;
            thread->state = ASKED;
            lt_futex_wake(&thread->state);
        }
    }
    lt_sleep(2 * LT_MILLISECOND);
}

bool lt_stop_others(void)
{
    uint64_t patience = FIRST_PATIENCE_MS;
    const struct lt_stopped *stopped = NULL;

    if (!lt_other_threads())
        return true;
    process_id = lt_pid();
    bool signalling = take_signal();
    /* A thread may start another before it stops. */
    while (patience < LAST_PATIENCE_MS && list_threads()) {
        if (threads == stopped)
            return true;
        if (stop_listed(signalling, patience)) {
            stopped = threads;
            continue;
        }
        let_run_briefly();
        stopped = NULL;
        patience += patience / 4;
    }
    return false;
}

const struct lt_stopped *lt_stopped_threads(void)
{
    return threads;
}

void lt_resume_others(void)
{
    resumed = true;
    for (struct lt_stopped *thread = threads; thread; thread = thread->next) {
        thread->state = ASKED;
        lt_futex_wake(&thread->state);
    }
}
