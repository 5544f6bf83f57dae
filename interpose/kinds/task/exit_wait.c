#include "kinds/task/exit_wait.h"

#include "core/proc.h"
#include "kinds/task/tasks.h"
#include "os/libc.h"

#define POLL LT_MILLISECOND
#define GRACE (100 * LT_MILLISECOND)
#define LONGEST (3000 * LT_MILLISECOND)

enum {
    QUIET_POLLS = 3,  /* a task on its way out may block on a lock for a moment */
    ENDING_TICKS = 5, /* of 10 ms on a processor; one that takes more is at work */
};

enum patience {
    NOT_AWAITED,
    AWAITED_IF_RUNNABLE,
    AWAITED,
};

struct occasion {
    bool is_exit, reaps_unasked;
    uint64_t scope_id;
};

/* Whether children are reaped without a further call by the test: SIGCHLD is ignored, or has a handler. */
static bool reaps_unasked(void)
{
    struct sigaction action;

    return LT_LIBC(sigaction)(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler != SIG_DFL || action.sa_flags & SA_NOCLDWAIT);
}

static enum patience patience_for(const struct lt_task *task, const struct occasion *occasion,
                                  const struct lt_scope *scope)
{
    const struct lt_handle_record *record = task->handle.record;
    bool is_child = record->kind == LT_PROCESS, outlived = record->flags & LT_OUTLIVED;

    if (record->owner || record->id & LT_TASK_PIPED ||
        !(is_child ? occasion->reaps_unasked : record->id & LT_TASK_DETACHED))
        return NOT_AWAITED;
    if (occasion->is_exit)
        return is_child || outlived ? AWAITED_IF_RUNNABLE : NOT_AWAITED;
    /* The adapter has given Python's threads their time. A fixture may keep its own. */
    if (task->handle.scope == scope)
        return task->of_interpreter || (!is_child && scope->record->type == LT_FIXTURE) ? AWAITED_IF_RUNNABLE
                                                                                        : AWAITED;
    /* A fixture's teardown may have stopped what a test started. */
    return outlived && scope->record->teardown ? AWAITED_IF_RUNNABLE : NOT_AWAITED;
}

/* Whether the task is runnable and has used little processor time since the first look. It may then only be
 * waiting for its turn to end. */
static bool may_be_ending(struct lt_task *task, bool first)
{
    bool is_child = task->handle.record->kind == LT_PROCESS;
    pid_t number = lt_task_number(task);
    struct lt_task_status status = {0};

    if (number)
        lt_proc_status(is_child ? number : 0, is_child ? 0 : (uint32_t)number, &status);
    if (first)
        task->ticks = status.ticks;
    return !number ||
           ((status.state == 'R' || status.state == 'D') && status.ticks - task->ticks < ENDING_TICKS);
}

struct survey {
    enum patience best;
    bool ending;
};

enum look {
    GLANCE,
    FIRST_LOOK,
    LATER_LOOK
};

static struct survey look_at_tasks(struct occasion *occasion, enum look look)
{
    struct survey survey = {NOT_AWAITED, false};
    struct lt_task *task;

    if (!lt_enter_locked())
        return survey;
    const struct lt_scope *scope =
        occasion->scope_id ? lt_scope_by_id(occasion->scope_id) : lt_scope_innermost_test();
    occasion->reaps_unasked = reaps_unasked();
    lt_tasks_reconcile();
    for (task = scope || occasion->is_exit ? lt_tasks : NULL; task; task = task->next) {
        enum patience patience = patience_for(task, occasion, scope);

        if (!patience || (uint32_t)lt_task_number(task) == lt_self_id())
            continue;
        if (patience > survey.best)
            survey.best = patience;
        survey.ending |= look != GLANCE && may_be_ending(task, look == FIRST_LOOK);
    }
    lt_leave_locked();
    return survey;
}

/* This sleeps outside the guard: the task needs our lock in order to end, and a child needs the program's
 * handler in order to be reaped. */
void lt_tasks_wait(bool at_exit, uint64_t scope_id)
{
    struct occasion occasion = {.is_exit = at_exit, .scope_id = scope_id};
    int saved_errno = errno, quiet = 0;
    uint64_t began = lt_now();

    if (!__atomic_load_n(&lt_tasks, __ATOMIC_RELAXED))
        return;
    while (look_at_tasks(&occasion, GLANCE).best == AWAITED && lt_now() - began < GRACE)
        lt_sleep(POLL);
    for (enum look look = FIRST_LOOK; lt_now() - began < LONGEST; look = LATER_LOOK) {
        struct survey survey = look_at_tasks(&occasion, look);
        quiet = survey.ending ? 0 : quiet + 1;
        if (!survey.best || quiet > QUIET_POLLS)
            break;
        lt_sleep(POLL);
    }
    errno = saved_errno;
}
