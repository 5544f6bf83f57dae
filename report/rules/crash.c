/* Findings for a crash and a hang. */
#include "account/threads.h"
#include "base/constants.h"
#include "base/text.h"
#include "lineage/ending.h"
#include "rules/rules.h"
#include "symbols/fingerprint.h"

enum {
    MAX_THREADS = 8
};

/* A thread that gave no stack of its own is where its innermost call with one began. */
static const struct list *stack_of(const struct thread *thread)
{
    const struct list *stack = thread->stack;

    FOR_EACH(const struct pending_call *, call, thread->calls)
        if (!thread->stack->count && call->stack->count)
            stack = call->stack;
    return stack;
}

static void add_threads(struct finding *finding, const struct list *threads, size_t first_other)
{

    FOR_EACH(const struct thread *, thread, *threads) {
        if (thread_at == MAX_THREADS)
            break;
        if (thread_at >= first_other)
            finding_add_related(finding, format("thread %d was %s", thread->id, thread_text(thread)),
                                finding->test, stack_of(thread));
        FOR_EACH(const struct pending_call *, call, thread->calls) {
            if (call->subject && call->related.count)
                list_add(&finding->related, call->subject);
            list_add_all(&finding->related, &call->related);
        }
    }
}

/* Whether it ran under a command that began no tests and failed, as a shell does when its program crashes. */
static bool explains_failure(const struct process *process)
{
    while (process->parent && !process_is_test(process))
        process = process->parent;
    return !process->has_scopes && process->dump->header->status != 0;
}

/* A child that called exec goes on as a child of its own. */
static bool child_died_of(const struct process *process, int signal)
{
    FOR_EACH(const struct process *, child, process->children)
        if ((child->ending.type == CRASHED && child->ending.signal == signal) ||
            (child->dump->header->end == LT_END_EXEC && child_died_of(child, signal)))
            return true;
    return false;
}

void rule_crash(const struct account *account)
{
    static const struct list no_stack;
    const struct process *process = account->process;
    const struct lt_scope_record *scope = dump_record(account->dump, process_last_scope(process));
    const struct attempt *attempt = process_attempt(process, process_last_scope(process));
    bool hung = process->ending.type == HUNG;
    struct finding finding = {hung ? HANG : CRASH,         LT_PROCESS,
                              attempt->test->name,         .count = 1,
                              .program = process->program, .pid = account->dump->header->pid};

    if (account->excuse == EXCUSE_DEATH_TEST)
        return;
    account->collector->result->cut_short |= process_cut_short(process) && (process_is_test(process) || hung);
    if ((!hung && process->ending.type != CRASHED) ||
        (hung && process->has_hung_child && account->is_system_or_launcher))
        return;
    struct list threads = threads_of(account);
    const struct thread *culprit =
        threads.count && (hung || ((const struct thread *)threads.items[0])->crashed) ? threads.items[0]
                                                                                      : NULL;
    finding.stack = culprit ? stack_of(culprit) : &no_stack;
    const char *signal_name = constant_of_signal(process->ending.signal);
    finding.site = site_of(finding.stack, hung ? "timeout" : signal_name ? signal_name : "SIG");
    finding.detail =
        intern(format("%s %s%s%s%s", path_base(process->program), ending_text(process),
                      culprit && (hung || culprit->calls.count) ? (hung ? "; it was " : ", ") : "",
                      culprit && (hung || culprit->calls.count) ? thread_text(culprit) : "",
                      scope && scope->collecting ? ", during a garbage collection that leaktrail started at "
                                                   "the end of the test; --no-gc leaves that out"
                                                 : ""));
    /* timeout raises its child's signal on itself, so that its own parent sees it. */
    if (!hung && !process->runs_project && child_died_of(process, process->ending.signal)) {
        finding.excuse = EXCUSE_PASSED_ON;
    } else if (!hung && !process_is_test(process)) {
        finding.excuse = EXCUSE_CHILD_CRASH;
        finding.always_shown = explains_failure(process);
    }
    add_threads(&finding, &threads, culprit != NULL);
    if (!collector_add(account->collector, &finding, attempt, dump_place(account->dump)->rank)->fails &&
        !finding.excuse)
        remark_add(&account->collector->result->unjudged, format("the run is incomplete: %s", finding.detail),
                   "Run it to its end, or let crash and hang fail.");
}
