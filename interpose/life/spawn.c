#include "life/spawn.h"

#include "core/ledger.h"
#include "kinds/task/tasks.h"
#include "life/trackers.h"

static struct lt_spawn_record *failed_exec; /* reused, since a search of PATH fails many times */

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
    if (spawn.type == LT_SPAWN_NONE || !lt_enter())
        return NULL;
    spawn.pid = pid;
    lt_lock();
    struct lt_spawn_record *record = lt_ledger_append(LT_SPAWN, &spawn, sizeof spawn, NULL);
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
    if ((pid = lt_pid()) == lt_ledger->pid) {
        lt_trackers_finish_and_lock();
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
    if (spawn->pid == lt_ledger->pid)
        lt_ledger->end = LT_END_NONE;
    lt_leave_locked();
}

void lt_spawns_after_fork(void)
{
    failed_exec = NULL;
}
