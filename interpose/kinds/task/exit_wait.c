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

enum prospect {
    NOT_AWAITED,
    AWAITED_IF_RUNNABLE,
    AWAITED,
};

struct occasion {
    bool is_exit, children_end_unaided;
    uint64_t scope_id;
};

/* Without an ignored SIGCHLD or a handler, only a wait releases a child, and that would have come by now. */
static bool children_end_unaided(void)
{
    struct sigaction action;

    return LT_LIBC(sigaction)(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler != SIG_DFL || action.sa_flags & SA_NOCLDWAIT);
}

static enum prospect prospect_of(const struct lt_task *task, const struct occasion *occasion,
                                 const struct lt_scope *scope)
{
    const struct lt_handle_record *record = task->handle.record;
    bool is_child = record->kind == LT_PROCESS, outlived = record->flags & LT_OUTLIVED;

    if (record->owner || record->id & LT_TASK_PIPED ||
        !(is_child ? occasion->children_end_unaided : record->id & LT_TASK_DETACHED))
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

/* Whether the task lacks only a processor in order to end, for all that we can tell. */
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

struct sighting {
    enum prospect best;
    bool ending;
};

enum look {
    GLANCE,
    FIRST_LOOK,
    LATER_LOOK
};

static struct sighting look_at_tasks(struct occasion *occasion, enum look look)
{
    struct sighting sighting = {NOT_AWAITED, false};
    const struct lt_scope *scope;
    struct lt_task *task;

    if (!lt_enter_locked())
        return sighting;
    scope = occasion->scope_id ? lt_scope_by_id(occasion->scope_id) : lt_scope_innermost_test();
    occasion->children_end_unaided = children_end_unaided();
    lt_tasks_reconcile();
    for (task = scope || occasion->is_exit ? lt_tasks : NULL; task; task = task->next) {
        enum prospect prospect = prospect_of(task, occasion, scope);

        if (!prospect || (uint32_t)lt_task_number(task) == lt_self_id())
            continue;
        if (prospect > sighting.best)
            sighting.best = prospect;
        sighting.ending |= look != GLANCE && may_be_ending(task, look == FIRST_LOOK);
    }
    lt_leave_locked();
    return sighting;
}

/* It sleeps outside the guard, since the task needs our lock to end, or the program's handler to be reaped.
 */
static void await(struct occasion occasion)
{
    int saved_errno = errno, quiet = 0;
    uint64_t began = lt_now();
    struct sighting sighting;

    while (look_at_tasks(&occasion, GLANCE).best == AWAITED && lt_now() - began < GRACE)
        lt_sleep(POLL);
    for (enum look look = FIRST_LOOK; lt_now() - began < LONGEST; look = LATER_LOOK) {
        sighting = look_at_tasks(&occasion, look);
        quiet = sighting.ending ? 0 : quiet + 1;
        if (!sighting.best || quiet > QUIET_POLLS)
            break;
        lt_sleep(POLL);
    }
    errno = saved_errno;
}

void lt_grace_at_scope_end(uint64_t id)
{
    if (__atomic_load_n(&lt_tasks, __ATOMIC_RELAXED))
        await((struct occasion){.scope_id = id});
}

void lt_grace_at_exit(void)
{
    if (__atomic_load_n(&lt_tasks, __ATOMIC_RELAXED))
        await((struct occasion){.is_exit = true});
}
