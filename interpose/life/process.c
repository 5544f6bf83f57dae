#include "life/process.h"

#include <pthread.h>
#include <stdlib.h>

#include "bind/loader.h"
#include "core/ledger.h"
#include "core/options.h"
#include "core/text.h"
#include "kinds/fd/bad_close.h"
#include "kinds/fd/descriptors.h"
#include "kinds/heap/heap.h"
#include "kinds/mapping/mappings.h"
#include "kinds/mapping/registered.h"
#include "kinds/object/objects.h"
#include "kinds/shm/shm.h"
#include "kinds/task/exit_wait.h"
#include "kinds/task/tasks.h"
#include "kinds/task/thread_start.h"
#include "kinds/timer/timers.h"
#include "life/crash.h"
#include "record/misuse.h"
#include "record/shortage.h"
#include "record/thread.h"
#include "scan/scan.h"
#include "scan/stop.h"
#include "stack/stack.h"
#include "stack/trace.h"

static struct lt_spawn_record *failed_exec; /* reused, since a search of PATH fails many times */
static int32_t recording_pid;
static _Thread_local bool locked_for_fork;

static void record_place(void)
{
    struct lt_location_record place = {
        .job = lt_options.job.id, .rank = lt_options.job.rank, .size = lt_options.job.size};
    char link[32];
    const char *number;

    if (lt_read_link("/proc/self/ns/pid", link, sizeof link) && (number = strchr(link, '['))) {
        number++;
        place.pid_namespace = lt_parse_number(&number, 10);
    }
    lt_lock();
    lt_ledger_append(LT_LOCATION, &place, sizeof place, NULL);
    lt_unlock();
}

static bool open_ledger(uint32_t flags, int32_t parent_pid)
{
    static char program[PATH_MAX];

    if (!lt_guard_start())
        return false;
    if (!lt_ledger_create(flags, parent_pid)) {
        *lt_recording = false;
        return false;
    }
    recording_pid = lt_ledger->pid;
    record_place();
    if (!*program)
        lt_program_path(program, sizeof program);
    lt_ledger->program = lt_ledger_string(*program ? program : program_invocation_name);
    if (*lt_options.test)
        lt_ledger->test = lt_ledger_string(lt_options.test);
    lt_fds_inherit();
    lt_thread_record();
    return true;
}

/* The lock on glibc's list of streams, which is exported and in no header. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

/* These are registered before the program's handlers, so they run closest to the fork. fork() goes on to lock
 * the list of streams, whose holder may be waiting for a thread that is allocating, so that is taken first.
 */
static void before_fork(void)
{
    _IO_list_lock();
    if ((locked_for_fork = lt_enter())) {
        lt_lock();
        lt_blocks_lock();
    }
}

static void after_fork_in_parent(void)
{
    _IO_list_unlock();
    if (!locked_for_fork)
        return;
    locked_for_fork = false;
    lt_blocks_unlock();
    lt_unlock();
    lt_keep_errno();
    lt_leave();
}

static void after_fork_in_child(void)
{
    _IO_list_resetlock();
    if (!locked_for_fork) {
        if (*lt_recording)
            *lt_recording = false;
        lt_ledger_disown();
        return;
    }
    locked_for_fork = false;
    lt_self.stop = NULL;
    lt_blocks_unlock();
    lt_lock_after_fork();
    lt_stacks_after_fork();
    lt_scopes_after_fork();
    lt_handles_after_fork();
    lt_mappings_after_fork();
    lt_objects_after_fork();
    lt_tasks_after_fork();
    lt_registered_after_fork();
    lt_ipc_after_fork();
    lt_timers_after_fork();
    lt_misuse_after_fork();
    lt_shortages_after_fork();
    lt_flights_after_fork();
    lt_closing_after_fork();
    lt_heap_after_fork();
    lt_self.owner = (struct lt_owner){0};
    failed_exec = NULL;
    open_ledger(LT_FORKED, recording_pid);
    lt_leave();
}

/* Returns with the lock held. */
static void settle_handles(void)
{
    lt_fds_reconcile();
    lt_lock();
    lt_ipc_reconcile();
    lt_mappings_reconcile(NULL);
    lt_objects_reconcile();
    lt_tasks_settle();
    lt_fds_describe();
}

static bool judges_memory(void)
{
    return lt_kind_in(&lt_options.kinds, LT_HEAP) || lt_kind_in(&lt_options.kinds, LT_MAPPING);
}

/* When exit is called by a signal handler that interrupted us, the tables cannot be trusted or locked. */
static void end_unsettled(enum lt_end end, int status)
{
    if (!*lt_recording || lt_in_vfork_child())
        return;
    if (!lt_self.lock_depth)
        lt_crash_check_exit(status);
    lt_ledger_seal(end, status, false);
}

/* Registered before any other library's, so it runs after their destructors. */
static void at_exit(int status, void *unused)
{
    bool stopped;

    (void)unused;
    lt_grace_at_exit();
    if (!lt_enter()) {
        end_unsettled(LT_END_EXIT, status);
        return;
    }
    lt_crash_check_exit(status);
    settle_handles();
    lt_unlock();
    stopped = judges_memory() ? lt_stop_others() : !lt_other_threads();
    lt_lock();
    if (stopped)
        lt_loader_check();
    if (judges_memory() && !stopped)
        lt_ledger_trouble(LT_TROUBLE_SCAN, 0, "a thread did not stop");
    else if (judges_memory() && !lt_scan())
        lt_ledger_trouble(LT_TROUBLE_SCAN, errno, "/proc/self/maps could not be read");
    else if (judges_memory())
        lt_ledger->scan =
            lt_heap_tracked || !lt_kind_in(&lt_options.kinds, LT_HEAP) ? LT_SCAN_DONE : LT_SCAN_NO_HEAP;
    lt_ledger_seal(LT_END_EXIT, status, stopped);
    lt_unlock();
    lt_resume_others();
    lt_leave();
}

void lt_process_quit(int status)
{
    lt_child_after_vfork(NULL);
    if (!lt_enter()) {
        end_unsettled(LT_END_QUICK, status);
        return;
    }
    lt_crash_check_exit(status);
    settle_handles();
    lt_ledger_seal(LT_END_QUICK, status, true);
}

static void at_quick_exit_too(void)
{
    lt_process_quit(0);
}

void lt_process_start(void)
{
    static bool started;

    if (started || !environ)
        return;
    started = true;
    lt_become_busy();
    if (lt_options_read()) {
        lt_main_thread_start();
        if (lt_options.unwinder != LT_UNWIND_RULES && !lt_libunwind_load()) {
            lt_options.unwinder = LT_UNWIND_RULES;
            lt_options.invalid = "LEAKTRAIL_UNWIND, since libunwind.so.8 does not load";
        }
        if (open_ledger(lt_options.made_run ? LT_FIRST : 0, lt_parent_pid())) {
            if (lt_options.invalid)
                lt_ledger_trouble(LT_TROUBLE_OPTION, 0, lt_options.invalid);
            lt_reserve_memory();
            lt_crash_start();
            lt_heap_start();
            lt_loader_start();
            pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
            on_exit(at_exit, NULL);
            at_quick_exit(at_quick_exit_too);
        }
    }
    lt_leave();
}

/* Normally the first library's initialiser has been here already; see bind/loader.c. */
__attribute__((constructor)) static void construct(void)
{
    lt_process_start();
}

static lt_ref program_name(const char *program)
{
    return lt_readable((uintptr_t)program) ? lt_ledger_string(program) : 0;
}

struct lt_spawn_record lt_spawn_begin(enum lt_spawn_type type, const char *program)
{
    struct lt_spawn_record spawn = {0};

    if (lt_enter()) {
        spawn = (struct lt_spawn_record){
            .time = lt_now(), .type = type, .scope = lt_scope_ref(), .program = program_name(program)};
        lt_leave();
    }
    return spawn;
}

struct lt_spawn_record *lt_spawn_done(struct lt_spawn_record spawn, int pid)
{
    struct lt_spawn_record *record;

    if (spawn.type == LT_SPAWN_NONE || !lt_enter())
        return NULL;
    spawn.pid = pid;
    lt_lock();
    record = lt_ledger_append(LT_SPAWN, &spawn, sizeof spawn, NULL);
    lt_leave_locked();
    return record;
}

void lt_child_killed(int pid, int signal_number)
{
    struct lt_killed_child_record record = {.pid = pid, .signal = signal_number};

    if (!lt_enter())
        return;
    record.time = lt_now();
    lt_lock();
    lt_ledger_append(LT_KILLED_CHILD, &record, sizeof record, NULL);
    lt_leave_locked();
}

/* A vfork child writes this into its parent's ledger, where it reads as the parent starting a program. */
struct lt_spawn_record *lt_exec_begin(const char *program)
{
    struct lt_spawn_record blank = {0}, *spawn;
    int32_t pid;

    lt_child_after_vfork(program);
    if (!lt_enter_memory())
        return NULL;
    if ((pid = lt_pid()) == recording_pid) {
        settle_handles();
        lt_ledger->ended = lt_now();
        lt_ledger->end = LT_END_EXEC;
    } else {
        lt_lock();
    }
    spawn = failed_exec ? failed_exec : lt_ledger_append(LT_SPAWN, &blank, sizeof blank, NULL);
    failed_exec = NULL;
    spawn->time = lt_now();
    spawn->pid = pid;
    spawn->scope = lt_scope_ref();
    spawn->program = program_name(program);
    __atomic_store_n(&spawn->type, LT_SPAWN_PROGRAM, __ATOMIC_RELEASE);
    lt_leave_locked();
    return spawn;
}

void lt_exec_failed(struct lt_spawn_record *spawn)
{
    if (!spawn || !lt_enter_memory_locked())
        return;
    spawn->type = LT_SPAWN_NONE;
    failed_exec = spawn;
    if (spawn->pid == recording_pid)
        lt_ledger->end = LT_END_NONE;
    lt_leave_locked();
}
