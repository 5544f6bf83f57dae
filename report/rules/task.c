/* Threads and children, which libraries often start in order to keep them. */
#include "base/text.h"
#include "interpose/format/known.h"
#include "rules/handles.h"
#include "symbols/names.h"
#include "symbols/owner.h"

enum starter {
    THE_PROJECT,
    A_LIBRARY, /* an installed one, whose running tasks may be meant to last */
    A_RUNTIME, /* one whose tasks are known to last, and may end on their own when the process does */
};

/* Python's modules start a child because their caller asked for one, but a thread often for themselves. */
static bool only_passes_on(const struct frame *frame, enum lt_kind kind)
{
    if (!frame->python)
        return frame->origin == RUNTIME || frame->origin == INTERPRETER;
    return frame->site_origin == DEPENDENCY && frame->origin != PROJECT &&
           (kind == LT_PROCESS ||
            lt_known(LT_BY_PYTHON_FILE, frame->file,
                     kind == LT_PY_EXECUTOR ? LT_IS_EXECUTOR_WRAPPER : LT_IS_THREAD_WRAPPER));
}

/* A runtime that is linked statically is known by its function that starts threads, and another that leads
 * there. */
static bool is_linked_in_pool(const struct list *stack, const struct frame *starter)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->module == starter->module && lt_known(LT_BY_FUNCTION, frame->name, LT_IS_TASK_POOL_ENTRY))
            return lt_known(LT_BY_FUNCTION, starter->name, LT_IS_TASK_POOL);
    return false;
}

static enum starter starter_of(const struct list *stack, enum lt_kind kind)
{
    bool in_python = false;

    FOR_EACH(const struct frame *, frame, *stack) {
        in_python |= frame->python || frame->origin == INTERPRETER;
        if (only_passes_on(frame, kind))
            continue;
        /* A package starts a child because its caller asked for one. */
        if (frame->python)
            return path_is_project(frame->file) || (kind == LT_PROCESS && frame->origin == DEPENDENCY)
                       ? THE_PROJECT
                       : A_LIBRARY;
        if (is_linked_in_pool(stack, frame))
            return A_RUNTIME;
        if (frame->module && lt_known(LT_BY_LIBRARY, module_stem(frame->module), LT_IS_TASK_POOL) &&
            !path_is_named(frame->module))
            return A_RUNTIME;
        return path_is_project(frame->module) ? THE_PROJECT : A_LIBRARY;
    }
    /* Without Python's frames, a pool's thread cannot be told from a test's. */
    return in_python ? A_LIBRARY : THE_PROJECT;
}

static bool judge_thread(const struct account *account, const struct lt_handle_record *thread,
                         struct finding *finding)
{
    const struct lt_scope_record *scope = dump_record(account->dump, thread->acquired.scope);

    if (thread->id & LT_TASK_DETACHED && !(scope && scope->type == LT_TEST && thread->flags & LT_OUTLIVED)) {
        finding->problem = RETAINED;
        return scope && thread->flags & LT_OUTLIVED;
    }
    if (finding->problem == RETAINED && thread->id & LT_TASK_FINISHED)
        finding->problem = LEAK;
    return true;
}

static bool left_a_child(const struct process *process)
{
    FOR_EACH(const struct lt_handle_record *, handle, process->dump->records[LT_HANDLE])
        if (handle->kind == LT_PROCESS && handle->state == LT_LIVE)
            return true;
    return false;
}

/* A daemon is a child that was left running, or the child of one that has ended (a double fork). */
static bool may_become_daemon(const struct process *parent, const struct lt_handle_record *child)
{
    if (!(child->id & LT_TASK_FINISHED))
        return true;
    FOR_EACH(const struct process *, process, parent->children)
        if ((uint32_t)process->dump->header->pid == (uint32_t)child->id && left_a_child(process))
            return true;
    return false;
}

static void judge_child(const struct process *parent, const struct lt_handle_record *child,
                        struct finding *finding)
{
    if (finding->problem == RETAINED)
        finding->problem = LEAK;
    if (!process_is_test(parent) && may_become_daemon(parent, child))
        finding->excuse = EXCUSE_DAEMON;
}

bool rule_task(const struct account *account, const struct history *history, struct finding *finding)
{
    const struct lt_handle_record *task = history->record;
    bool kept =
        task->id & LT_TASK_OUTLIVED_SCOPE || (task->state == LT_LIVE && !(task->id & LT_TASK_FINISHED));
    enum starter starter = starter_of(account_stack(account, task->acquired.stack), task->kind);

    /* exec ends the threads, and the next program may wait for the children. */
    if (task->state == LT_LIVE && !(task->flags & LT_OUTLIVED) &&
        (account->dump->header->end == LT_END_EXEC || (kept && account->is_system_or_launcher)))
        return false;
    if (task->kind == LT_PROCESS)
        judge_child(account->process, task, finding);
    else if (!judge_thread(account, task, finding))
        return false;
    /* A script starts children through its interpreter. */
    if (task->kind == LT_PROCESS && account->process->runs_scripts)
        return true;
    if ((starter == A_RUNTIME || (starter == A_LIBRARY && kept)) && finding->problem != RETAINED) {
        finding->problem = RETAINED;
        finding->excuse = finding->excuse ? finding->excuse : EXCUSE_LIBRARYS_TASK;
    }
    return true;
}

/* asyncio makes one for each loop, and shuts it down with the loop. */
bool rule_executor(const struct account *account, const struct history *history, struct finding *finding)
{
    if (starter_of(account_stack(account, history->record->acquired.stack), LT_PY_EXECUTOR) != THE_PROJECT) {
        finding->problem = RETAINED;
        finding->excuse = finding->excuse ? finding->excuse : EXCUSE_LIBRARYS_TASK;
    }
    return true;
}

const char *task_state(const struct lt_handle_record *task)
{
    const char *never = task->kind == LT_PROCESS ? "never reaped" : "neither joined nor detached";
    const char *running = task->id & LT_TASK_OUTLIVED_SCOPE ? "; still running when its test ended" : "";

    if (task->state != LT_LIVE)
        return task->id & LT_TASK_OUTLIVED_SCOPE ? running : "; it had finished when its test ended";
    if (task->id & LT_TASK_FINISHED)
        return format("%s; it finished, and was %s", running, never);
    if (!(task->id & LT_TASK_OUTLIVED_SCOPE))
        running = "; still running at exit";
    return task->id & LT_TASK_DETACHED ? running : format("%s, and %s", running, never);
}
