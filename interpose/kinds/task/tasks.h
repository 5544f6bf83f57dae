/* Threads and children as resources. A task is held until it is joined or reaped, or until it ends if nobody
 * has to do that. No hook sees one end, so the kernel is asked. */
#pragma once

#include <pthread.h>
#include <stdio.h>

#include "core/pool.h"
#include "record/handle.h"
#include "record/tracker.h"

struct lt_task {
    struct lt_handle handle;
    uintptr_t key;       /* what the program calls it; zero until that is known */
    bool of_interpreter; /* a Python thread */
    uint64_t ticks;      /* belongs to kinds/task/exit_wait.c */
    UT_hash_handle hh;
    struct lt_task *prev, *next;
};

/* All that are held. Following it needs lt_lock(). */
extern struct lt_task *lt_tasks;

static inline pid_t lt_task_number(const struct lt_task *task)
{
    return (pid_t)(uint32_t)task->handle.record->id;
}

/* These need lt_lock(). A thread is recorded before it exists, and the result may be NULL. */
struct lt_task *lt_task_begin_thread(struct lt_origin origin, bool detached, uintptr_t function);
/* `number` is zero if it is not known yet. */
void lt_task_name_thread(struct lt_task *task, pthread_t thread, uint32_t number);
void lt_task_discard(struct lt_task *task);
/* Asks the kernel what has become of each. */
void lt_tasks_reconcile(void);
/* The end of the process is the end of the calling thread too. */
void lt_tasks_release_own(void);
void lt_tasks_after_fork(void);

/* These are called outside the guard. Once a join returns, another thread may have the same pthread_t, so the
 * serial is taken first. */
uint64_t lt_thread_serial(pthread_t thread);
void lt_thread_joined(pthread_t thread, uint64_t serial, const char *call);
void lt_thread_detaching(pthread_t thread, const char *call);

/* `program` is NULL for a copy of this one. */
void lt_child_started(pid_t pid, const char *call, const char *program);
void lt_child_reaped(pid_t pid, const char *call);
/* vfork's hook has no frame to return to. So the child records itself, when it calls exec or _exit. */
void lt_child_before_vfork(void);
void lt_child_after_vfork(const char *program);
/* Returns whether it was recorded. Its command is not, since that may hold a secret. */
bool lt_child_piped(FILE *stream, struct lt_origin origin);
void lt_child_pipe_closing(FILE *stream, const char *call);

extern const struct lt_tracker lt_task_tracker;
