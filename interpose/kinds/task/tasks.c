#include "kinds/task/tasks.h"

#include "core/ledger.h"
#include "core/libraries.h"
#include "core/options.h"
#include "format/known.h"
#include "stack/context.h"

enum {
    FEW = 8 /* up to this many, the kernel is asked about all tasks whenever one starts */
};

struct lt_task *lt_tasks;

static struct lt_task *by_key;
static size_t count, reconcile_at;
static atomic_size_t piped_count;
static _Thread_local lt_ref vfork_stack;

/* The other keys are addresses, and even. */
static uintptr_t key_of_pid(pid_t pid)
{
    return (uintptr_t)pid << 1 | 1;
}

static bool is_watched(enum lt_kind kind)
{
    return lt_kind_in(&lt_options.kinds, kind);
}

static struct lt_task *find(uintptr_t key)
{
    struct lt_task *task;

    HASH_FIND(hh, by_key, &key, sizeof key, task);
    return task;
}

static void drop(struct lt_task *task)
{
    if (task->key)
        HASH_DELETE(hh, by_key, task);
    DL_DELETE(lt_tasks, task);
    count--;
    lt_free(task, sizeof *task);
}

static void release(struct lt_task *task, const char *call)
{
    piped_count -= (task->handle.record->id & LT_TASK_PIPED) != 0;
    lt_handle_release(&task->handle, call);
    drop(task);
}

void lt_task_discard(struct lt_task *task)
{
    lt_handle_discard(&task->handle);
    drop(task);
}

/* An earlier task with the same pid or pthread_t must have ended. */
static void set_key(struct lt_task *task, uintptr_t key)
{
    struct lt_task *earlier = find(key);

    if (earlier)
        release(earlier, NULL);
    task->key = key;
    HASH_ADD(hh, by_key, key, sizeof key, task);
    if (!task->hh.tbl)
        task->key = 0;
}

static struct lt_task *begin(enum lt_kind kind, uint64_t id, struct lt_origin origin)
{
    struct lt_task *task = lt_alloc(sizeof *task);

    if (task) {
        lt_handle_begin(&task->handle, kind, id, origin);
        DL_APPEND(lt_tasks, task);
        count++;
    }
    return task;
}

static void check_thread(struct lt_task *task)
{
    struct lt_handle_record *record = task->handle.record;

    if (!(record->id & LT_TASK_FINISHED) &&
        !lt_thread_has_ended(lt_ledger->pid, (uint32_t)lt_task_number(task)))
        return;
    if (record->id & LT_TASK_DETACHED)
        release(task, NULL);
    else
        record->id |= LT_TASK_FINISHED;
}

static void check_child(struct lt_task *task)
{
    siginfo_t info = {0};

    if (!lt_peek_at_child(lt_task_number(task), &info)) {
        if (errno == ECHILD)
            release(task, NULL);
    } else if (info.si_pid && info.si_code != CLD_TRAPPED) {
        task->handle.record->id |= LT_TASK_FINISHED;
    }
}

void lt_tasks_reconcile(void)
{
    struct lt_task *task, *next;

    DL_FOREACH_SAFE(lt_tasks, task, next)
        if (lt_task_number(task))
            (task->handle.record->kind == LT_PROCESS ? check_child : check_thread)(task);
    reconcile_at = count < FEW ? 0 : count * 2;
}

/* Keeps the ledger to the size of what is live, when tasks end unseen between two boundaries. */
static void reconcile_if_many(void)
{
    if (count >= reconcile_at)
        lt_tasks_reconcile();
}

void lt_tasks_release_own(void)
{
    struct lt_task *own = lt_tasks ? find(pthread_self()) : NULL;

    if (own)
        release(own, NULL);
}

void lt_tasks_after_fork(void)
{
    lt_tasks = by_key = NULL;
    count = reconcile_at = 0;
    piped_count = 0;
    vfork_stack = 0;
}

/* Whether Python detaches a thread at once, or when its object goes, depends on the version. */
struct lt_task *lt_task_begin_thread(struct lt_origin origin, bool detached, uintptr_t function)
{
    bool of_interpreter = lt_python_is_loaded() && lt_python_is_interpreter(lt_dso_at(function));
    struct lt_task *task;

    reconcile_if_many();
    if ((task = begin(LT_THREAD_KIND, detached || of_interpreter ? LT_TASK_DETACHED : 0, origin))) {
        task->of_interpreter = of_interpreter;
        lt_handle_publish(&task->handle);
    }
    return task;
}

void lt_task_name_thread(struct lt_task *task, pthread_t thread, uint32_t number)
{
    if (!task->key)
        set_key(task, thread);
    task->handle.record->id |= number;
    if (number)
        LT_DESCRIBE(task->handle.record, "thread %u", number);
}

uint64_t lt_thread_serial(pthread_t thread)
{
    const struct lt_task *task;

    if (!lt_enter_locked())
        return 0;
    uint64_t serial = (task = find(thread)) ? task->handle.record->serial : 0;
    lt_leave_locked();
    return serial;
}

void lt_thread_joined(pthread_t thread, uint64_t serial, const char *call)
{
    struct lt_task *task;

    if (!serial || !lt_enter_locked())
        return;
    if ((task = find(thread)) && task->handle.record->serial == serial)
        release(task, call);
    lt_leave_locked();
}

void lt_thread_detaching(pthread_t thread, const char *call)
{
    struct lt_task *task;

    if (!lt_enter_locked())
        return;
    if ((task = find(thread)) && task->handle.record->id & LT_TASK_FINISHED)
        release(task, call);
    else if (task)
        task->handle.record->id |= LT_TASK_DETACHED;
    lt_leave_locked();
}

static bool add_child(uintptr_t key, uint64_t id, struct lt_origin origin, const char *program)
{
    struct lt_task *task = begin(LT_PROCESS, id, origin);

    if (!task)
        return false;
    struct lt_text detail = LT_DESCRIBE(task->handle.record, lt_task_number(task) ? "child %u" : "child",
                                        (unsigned)lt_task_number(task));
    if (program && lt_readable((uintptr_t)program)) {
        lt_text_add(&detail, " for ");
        lt_text_path(&detail, program);
    }
    lt_handle_publish(&task->handle);
    set_key(task, key);
    return true;
}

/* A handler or another thread may have reaped it already. The next check finds that out. */
void lt_child_started(pid_t pid, const char *call, const char *program)
{
    struct lt_origin origin = {call, 0};

    if (!is_watched(LT_PROCESS) || !lt_enter())
        return;
    origin.stack = lt_stack_merged();
    lt_lock();
    reconcile_if_many();
    add_child(key_of_pid(pid), (uint64_t)pid, origin, program);
    lt_leave_locked();
}

void lt_child_reaped(pid_t pid, const char *call)
{
    struct lt_task *task;

    if (!lt_enter_locked())
        return;
    if ((task = find(key_of_pid(pid))))
        release(task, call);
    lt_leave_locked();
}

void lt_child_before_vfork(void)
{
    if (!is_watched(LT_PROCESS) || !lt_enter())
        return;
    vfork_stack = lt_stack_merged();
    lt_self_id(); /* or the child would leave its own here */
    lt_lock();
    reconcile_if_many();
    lt_leave_locked();
}

/* execvp() tries each directory of PATH, and so comes here many times. The first gives the name. */
void lt_child_after_vfork(const char *program)
{
    if (!vfork_stack || !lt_is_other_process() || !lt_enter_memory())
        return;
    pid_t pid = lt_pid();
    const char *slash = program && lt_readable((uintptr_t)program) ? strrchr(program, '/') : NULL;
    lt_lock();
    add_child(key_of_pid(pid), (uint64_t)pid, (struct lt_origin){"vfork", vfork_stack},
              slash ? slash + 1 : program);
    vfork_stack = 0;
    lt_leave_locked();
}

bool lt_child_piped(FILE *stream, struct lt_origin origin)
{
    bool recorded;

    if (!is_watched(LT_PROCESS) || !lt_enter_locked())
        return false;
    piped_count += recorded = add_child((uintptr_t)stream, LT_TASK_PIPED, origin, lt_glibc_shell);
    lt_leave_locked();
    return recorded;
}

void lt_child_pipe_closing(FILE *stream, const char *call)
{
    struct lt_task *task;

    if (!piped_count || !lt_enter_locked())
        return;
    if ((task = find((uintptr_t)stream)))
        release(task, call);
    lt_leave_locked();
}
