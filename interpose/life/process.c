#include "life/process.h"

#include <pthread.h>
#include <stdlib.h>

#include "bind/loader.h"
#include "core/environment.h"
#include "core/ledger.h"
#include "core/options.h"
#include "core/text.h"
#include "kinds/heap/heap.h"
#include "kinds/task/tasks.h"
#include "life/crash.h"
#include "life/lsan_rules.h"
#include "life/nesting.h"
#include "life/spawn.h"
#include "life/trackers.h"
#include "os/libc.h"
#include "record/allowance.h"
#include "record/limits.h"
#include "record/misuse.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"
#include "scan/scan.h"
#include "scan/stop.h"
#include "stack/caller.h"
#include "stack/context.h"
#include "stack/trace.h"

bool (*lt_failure_is_ours)(void);

static int32_t recording_pid;
static _Thread_local bool locked_for_fork;

static void record_location(void)
{
    struct lt_location_record location = {
        .job = lt_options.job.id, .rank = lt_options.job.rank, .size = lt_options.job.size};
    char link[32];
    const char *number;

    if (lt_read_link("/proc/self/ns/pid", link, sizeof link) && (number = strchr(link, '['))) {
        number++;
        location.pid_namespace = lt_parse_number(&number, 10);
    }
    lt_ledger_append(LT_LOCATION, &location, sizeof location, NULL);
}

/* Needs lt_lock(). */
static bool open_ledger(uint32_t flags, int32_t parent_pid)
{
    static char program[PATH_MAX];

    if (!lt_guard_start())
        return false;
    if (!lt_ledger_create(flags | (lt_options.repeat ? LT_REPEATING : 0) | lt_provoke_start(), parent_pid)) {
        *lt_recording = false;
        return false;
    }
    recording_pid = lt_ledger->pid;
    record_location();
    if (!*program)
        lt_program_path(program, sizeof program);
    lt_ledger->program = lt_ledger_string(*program ? program : program_invocation_name);
    if (lt_options.test)
        lt_ledger->test = lt_ledger_string(lt_options.test);

    lt_thread_record();
    return true;
}

/* The lock on glibc's list of streams, which is exported and in no header. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

/* Our fork handlers are registered before the program's, so they run closest to the fork. fork() goes on to
 * lock the list of streams, whose holder may be waiting for a thread that is allocating. To avoid that
 * deadlock, the list is locked before our tables. */
static void before_fork(void)
{
    _IO_list_lock();
    if ((locked_for_fork = lt_enter())) {
        lt_lock();
        LT_EACH_TRACKER(lock);
    }
}

static void after_fork_in_parent(void)
{
    _IO_list_unlock();
    if (!locked_for_fork)
        return;
    locked_for_fork = false;
    LT_EACH_TRACKER(unlock);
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
    LT_EACH_TRACKER(unlock);
    lt_lock_after_fork();
    lt_lock();
    lt_stacks_after_fork();
    lt_stack_contexts_after_fork();
    lt_callers_forget();
    lt_scopes_after_fork();
    lt_handles_after_fork();
    lt_series_after_fork();
    lt_limits_after_fork();
    lt_misuse_after_fork();
    lt_shortages_after_fork();
    lt_thread_records_after_fork();
    lt_spawns_after_fork();
    lt_self.owner = (struct lt_owner){0};
    if (open_ledger(LT_FORKED, recording_pid)) {
        lt_allowances_after_fork();
        LT_EACH_TRACKER(after_fork);
        lt_limits_set(lt_scope_by_ref(0), &lt_options.limits);
    }
    lt_leave_locked();
}

static bool judges_memory(void)
{
    return lt_kind_in(&lt_options.kinds, LT_HEAP) || lt_kind_in(&lt_options.kinds, LT_MAPPING);
}

static void mark_roots(const struct lt_maps *maps)
{
    lt_mark_roots(maps);
    LT_EACH_TRACKER(scan_roots, lt_mark_from);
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

void lt_process_finish(int status)
{
    LT_EACH_TRACKER(wait, true, 0);
    if (!lt_enter()) {
        end_unsettled(LT_END_EXIT, status);
        return;
    }
    lt_crash_check_exit(status);
    lt_provoke_at_exit();
    lt_trackers_finish_and_lock();
    lt_nesting_end();
    lt_unlock();
    bool stopped = judges_memory() ? lt_stop_others() : !lt_other_threads();
    lt_lock();
    for (const struct link_map *map = stopped ? lt_first_dso() : NULL; map; map = map->l_next)
        lt_loader_check(map);
    if (judges_memory() && !stopped)
        lt_ledger_trouble(LT_TROUBLE_SCAN, 0, "a thread did not stop");
    else if (judges_memory() && !lt_scan(mark_roots))
        lt_ledger_trouble(LT_TROUBLE_SCAN, errno, "/proc/self/maps could not be read");
    else if (judges_memory())
        lt_ledger->scan =
            lt_heap_tracked || !lt_kind_in(&lt_options.kinds, LT_HEAP) ? LT_SCAN_DONE : LT_SCAN_NO_HEAP;
    if (lt_ledger->scan == LT_SCAN_DONE) {
        LT_EACH_TRACKER(after_scan, &lt_reached);
        lt_lsan_rules_record();
    }
    lt_ledger_seal(LT_END_EXIT, status, stopped);
    lt_unlock();
    lt_resume_others();
    lt_leave();
}

/* Registered before any other library's, so it runs after their destructors. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    lt_process_finish(status);
    /* glibc goes on with the remaining handlers, and takes the later status. */
    if (status == EXIT_FAILURE && lt_failure_is_ours && lt_failure_is_ours())
        LT_LIBC(exit)(EXIT_SUCCESS);
}

void lt_process_quit(int status)
{
    lt_child_after_vfork(NULL);
    if (!lt_enter()) {
        end_unsettled(LT_END_QUICK, status);
        return;
    }
    lt_crash_check_exit(status);
    lt_trackers_finish_and_lock();
    lt_nesting_end();
    lt_ledger_seal(LT_END_QUICK, status, true);
}

static void at_quick_exit_too(void)
{
    lt_process_quit(0);
}

bool lt_process_start(const struct lt_tracker *const *trackers)
{
    bool recording;

    if (!lt_options_read())
        return false;
    lt_environment_start();
    if (lt_options.unwinder != LT_UNWIND_RULES && !lt_libunwind_load()) {
        lt_options.unwinder = LT_UNWIND_RULES;
        lt_options.invalid = "LEAKTRAIL_UNWIND, since libunwind.so.8 does not load";
    }
    lt_lock();
    lt_nesting_start();
    if ((recording = open_ledger(lt_options.made_run ? LT_FIRST : 0, lt_parent_pid()))) {
        lt_trackers = trackers;
        LT_EACH_TRACKER(start);
        lt_limits_set(lt_scope_by_ref(0), &lt_options.limits);
    }
    lt_unlock();
    if (!recording)
        return false;
    if (lt_options.invalid)
        lt_ledger_trouble(LT_TROUBLE_OPTION, 0, lt_options.invalid);
    lt_reserve_memory();
    lt_crash_start();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    on_exit(at_exit, NULL);
    at_quick_exit(at_quick_exit_too);
    return true;
}
