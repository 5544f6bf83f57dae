#include "kinds/task/exit_wait.h"

#include <fcntl.h>
#include <signal.h>

#include "kinds/task/tasks.h"
#include "os/libc.h"

#define POLL LT_MILLISECOND
#define GRACE (100 * LT_MILLISECOND)
#define LONGEST (3000 * LT_MILLISECOND)

enum {
    QUIET_POLLS = 3,  /* a task on its way out may block on a lock for a moment */
    ENDING_TICKS = 5, /* of 10 ms on a processor; one that takes more is at work */
    FIELDS_TO_TIMES = 11,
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

struct activity {
    bool runnable;
    uint64_t ticks;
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

/* The name in parentheses may hold anything. The state follows it. */
static int read_activity(int fd, void *context)
{
    struct activity *activity = context;
    char line[400] = "";
    const char *at;

    if (syscall(SYS_read, fd, line, sizeof line - 1) <= 0 || !(at = strrchr(line, ')')) || !*++at)
        return 0;
    activity->runnable = at[1] == 'R' || at[1] == 'D';
    for (int field = 0; field < FIELDS_TO_TIMES && at; field++)
        at = strchr(at + 1, ' ');
    for (int field = 0; field < 2 && at && *at++; field++)
        activity->ticks += lt_parse_number(&at, 10);
    return 0;
}

/* Whether it lacks only a processor in order to end, for all that we can tell. */
static bool may_be_ending(struct lt_task *task, bool first)
{
    struct activity activity = {0};
    char path[48];
    struct lt_text text = lt_text_in(path, sizeof path);

    lt_text_number(&text, task->handle.record->kind == LT_PROCESS ? "/proc/" : "/proc/self/task/",
                   (uint64_t)lt_task_number(task));
    lt_text_add(&text, "/stat");
    if (lt_task_number(task))
        lt_with_file(path, O_RDONLY, read_activity, &activity);
    if (first)
        task->ticks = activity.ticks;
    return !lt_task_number(task) || (activity.runnable && activity.ticks - task->ticks < ENDING_TICKS);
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

    if (!lt_enter())
        return sighting;
    lt_lock();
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
    lt_unlock();
    lt_leave();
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
