#include "kinds/task/exit_wait.h"
#include "kinds/task/tasks.h"
#include "kinds/task/thread_start.h"
#include "record/globals.h"

static void flag_running(const struct lt_scope *scope)
{
    const struct lt_handle *handle;

    DL_FOREACH(scope->handles, handle) {
        struct lt_handle_record *record = handle->record;

        if ((record->kind == LT_THREAD_KIND || record->kind == LT_PROCESS) &&
            !(record->id & LT_TASK_FINISHED))
            record->id |= LT_TASK_OUTLIVED_SCOPE;
    }
}

static void flag_kept(const struct lt_reached *reached)
{
    for (const struct lt_task *task = lt_tasks; task; task = task->next) {
        struct lt_handle_record *record = task->handle.record;

        if (record->kind == LT_THREAD_KIND && task->key && lt_may_be_kept(record) &&
            (lt_count_in_globals(record, task->key, sizeof(pthread_t)) ||
             reached->number(record, task->key, sizeof(pthread_t))))
            record->flags |= LT_REACHABLE;
    }
}

const struct lt_tracker lt_task_tracker = {
    .start = lt_main_thread_start,
    .after_fork = lt_tasks_after_fork,
    .wait = lt_tasks_wait,
    .reconcile = lt_tasks_reconcile,
    .at_scope_end = flag_running,
    .at_process_end = lt_tasks_release_own,
    .after_scan = flag_kept,
    .scan_roots = lt_threads_visit_roots,
};
