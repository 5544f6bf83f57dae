#include "lineage/trace.h"

#include <inttypes.h>

#include "base/text.h"
#include "lineage/ending.h"
#include "lineage/role.h"
#include "lineage/tests.h"
#include "model/ranks.h"
#include "symbols/symbolize.h"

/* A spawn record, waiting for the dump of what it started. */
struct start {
    const struct lt_spawn_record *record;
    const struct dump *dump;
    struct process *process; /* NULL for `leaktrail run` */
    bool claimed;
};

/* The starts of one pid, or one parent's shells, in order of time. */
struct starts {
    struct list list;
    size_t first_unclaimed;
};

struct tracer {
    struct lineage lineage;
    struct test_table tests;
    struct map runs, starts, latest_by_pid;
    struct list all_starts;
};

struct run {
    bool counted, has_known_root;
    bool began_in_rank;
    bool lacks_namespace; /* in some dump, as under a chroot without /proc */
};

enum role {
    PID,
    SHELLS_OF_PID,
    PID_ON_HOST
};

struct pid_key {
    uint64_t run;
    const char *space;
    int32_t pid, role;
};

static struct pid_key pid_key(const struct tracer *tracer, const struct dump *dump, int32_t pid,
                              enum role role)
{
    return (struct pid_key){dump->header->run, MAP_GET(&tracer->lineage.pid_spaces, dump), pid, role};
}

/* For a parent in whichever pid namespace. */
static struct pid_key host_key(const struct dump *dump, int32_t pid)
{
    return (struct pid_key){dump->header->run, intern(dump->header->host), pid, PID_ON_HOST};
}

static struct starts *starts_of(struct tracer *tracer, struct pid_key key)
{
    return MAP_OBJECT(&tracer->starts, key, struct starts);
}

static struct run *run_of(struct tracer *tracer, const struct dump *dump)
{
    return MAP_OBJECT(&tracer->runs, dump->header->run, struct run);
}

static void add_starts(struct tracer *tracer, const struct dump *dump, struct process *process)
{
    FOR_EACH(const struct lt_spawn_record *, record, dump->records[LT_SPAWN])
        if (record->type != LT_SPAWN_NONE)
            list_add(&tracer->all_starts, COPY((struct start){record, dump, process, false}));
}

static uint64_t time_of(const void *start)
{
    return ((const struct start *)start)->record->time;
}

static void index_starts(struct tracer *tracer)
{
    list_sort_by(&tracer->all_starts, time_of);
    FOR_EACH(const struct start *, start, tracer->all_starts) {
        struct pid_key key = start->record->type == LT_SPAWN_SHELL
                                 ? pid_key(tracer, start->dump, start->dump->header->pid, SHELLS_OF_PID)
                                 : pid_key(tracer, start->dump, start->record->pid, PID);

        list_add(&starts_of(tracer, key)->list, start);
    }
}

/* Takes the last start that came before the dump. Earlier ones of that pid left no dump. */
static struct start *claim_by_pid(struct starts *starts, uint64_t started, bool forked)
{
    struct start *found = NULL;

    FOR_EACH(struct start *, start, starts->list)
        if (!start->claimed && start->record->time <= started &&
            (start->record->type == LT_SPAWN_FORK) == forked)
            found = start;
    return found;
}

static struct start *claim(struct tracer *tracer, const struct dump *dump)
{
    const struct lt_header *header = dump->header;
    struct start *start = claim_by_pid(starts_of(tracer, pid_key(tracer, dump, header->pid, PID)),
                                       header->started, header->flags & LT_FORKED);
    struct starts *shells = starts_of(tracer, pid_key(tracer, dump, header->parent_pid, SHELLS_OF_PID));

    /* The child of a bare clone() records nothing until it calls exec. */
    if (!start && !(header->flags & LT_FORKED))
        start =
            claim_by_pid(starts_of(tracer, pid_key(tracer, dump, header->pid, PID)), header->started, true);
    if (!start && !(header->flags & LT_FORKED) && shells->first_unclaimed < shells->list.count) {
        start = shells->list.items[shells->first_unclaimed];
        if (start->record->time > header->started)
            return NULL;
        shells->first_unclaimed++;
    }
    /* Only a damaged clock makes a process start its own ancestor. */
    if (!start || (start->process && !start->process->attempt))
        return NULL;
    start->claimed = true;
    return start;
}

static lt_ref test_running_at(const struct dump *dump, uint64_t time)
{
    lt_ref found = 0;

    FOR_EACH(const struct lt_scope_record *, scope, dump->records[LT_SCOPE])
        if (scope->type == LT_TEST && scope->began <= time && (!scope->ended || scope->ended >= time))
            found = dump_ref(dump, scope);
    return found;
}

static const char *given_name(const struct process *process)
{
    return process ? intern(dump_string(process->dump, process->dump->header->test)) : NULL;
}

static bool is_exec(const struct start *start)
{
    return start->process && start->record->type == LT_SPAWN_PROGRAM &&
           start->record->pid == start->dump->header->pid;
}

static void find_parent(struct tracer *tracer, struct process *process)
{
    const struct dump *dump = process->dump;
    const struct start *start = claim(tracer, dump);
    bool began_namespace = dump->header->pid == 1 && dump->header->flags & LT_FORKED;
    struct pid_key own = pid_key(tracer, dump, dump->header->pid, PID),
                   on_host = host_key(dump, dump->header->pid),
                   parents = began_namespace ? host_key(dump, dump->header->parent_pid)
                                             : pid_key(tracer, dump, dump->header->parent_pid, PID);
    const char *name = given_name(process);
    lt_ref scope = 0;

    if (start) {
        process->parent = start->process;
        scope = start->record->scope;
        process->launcher = !start->process  ? start->dump->header
                            : is_exec(start) ? start->process->launcher
                                             : NULL;
        process->is_whole_test = !start->process || (is_exec(start) && start->process->is_whole_test);
    } else if ((process->parent = MAP_GET(&tracer->latest_by_pid, parents))) {
        scope = test_running_at(process->parent->dump, dump->header->started);
    } else {
        process->is_whole_test = dump->header->flags & LT_FIRST || !run_of(tracer, dump)->has_known_root;
    }
    *MAP_PLACE(&tracer->latest_by_pid, own) = process;
    *MAP_PLACE(&tracer->latest_by_pid, on_host) = process;
    /* A rank is a command in its own right, unless a test started it, and may mean it to die. Where the run
     * began inside the ranks, a process without a known parent is only an orphan. */
    process->is_whole_test |= process_begins_rank(process) &&
                              (process->parent || !run_of(tracer, dump)->began_in_rank) &&
                              !process_is_below_scopes(process);

    if (process->parent && (!name || name == given_name(process->parent))) {
        process->attempt =
            scope ? MAP_GET(&process->parent->attempt_by_scope, scope) : process->parent->attempt;
        return;
    }
    process->attempt = tests_attempt(&tracer->tests, dump, name, 0, dump->header->started);
    process->is_whole_test |= process->parent != NULL;
}

static void mark_ancestors(const struct process *process)
{
    if (!process->has_scopes && (!given_name(process) || given_name(process) == given_name(process->parent)))
        return;
    for (struct process *above = process->parent; above && !above->has_tests_below; above = above->parent)
        above->has_tests_below = true;
}

static struct list unclaimed(const struct tracer *tracer)
{
    struct list list = {0};

    FOR_EACH(const struct start *, start, tracer->all_starts) {
        if (start->claimed)
            continue;
        list_add(&list,
                 COPY((struct missing){
                     .program = dump_string(start->dump, start->record->program),
                     .pid = start->record->pid,
                     .parent = start->process,
                     .attempt = start->process ? process_attempt(start->process, start->record->scope) : NULL,
                     .is_whole_test = !start->process || (is_exec(start) && start->process->is_whole_test),
                 }));
    }
    return list;
}

static void name_pid_spaces(struct tracer *tracer, const struct list *dumps)
{
    FOR_EACH(const struct dump *, dump, *dumps)
        run_of(tracer, dump)->lacks_namespace |= !dump_place(dump)->pid_namespace;
    FOR_EACH(const struct dump *, dump, *dumps)
        *MAP_PLACE(&tracer->lineage.pid_spaces, dump) = (void *)intern(
            format("%s %" PRIu64, dump->header->host,
                   run_of(tracer, dump)->lacks_namespace ? 0 : dump_place(dump)->pid_namespace));
}

struct lineage lineage_trace(const struct list *dumps, bool trusts_launchers, struct result *result)
{
    struct tracer tracer = {.lineage.dumps = dumps_by_start(dumps), .tests.result = result};
    struct lineage *lineage = &tracer.lineage;

    name_pid_spaces(&tracer, &lineage->dumps);
    FOR_EACH(const struct dump *, dump, lineage->dumps)
        stacks_adopt_packed(dump);
    FOR_EACH(const struct dump *, dump, lineage->dumps) {
        struct process *process = dump->header->flags & LT_LAUNCHER ? NULL : NEW(struct process);
        struct run *run = run_of(&tracer, dump);

        result->runs += !run->counted;
        run->counted = true;
        run->has_known_root |= dump->header->flags & (LT_FIRST | LT_LAUNCHER);
        run->began_in_rank |=
            dump->header->flags & (LT_FIRST | LT_LAUNCHER) && dump_place(dump)->rank != LT_NO_RANK;
        add_starts(&tracer, dump, process);
        if (!process)
            continue;
        process->dump = dump;
        process->program =
            intern(dump->header->program ? dump_string(dump, dump->header->program) : "a program");
        process_find_code(process);
        list_add(&lineage->processes, process);
        for (size_t i = 0; i < COUNT(result->kinds.bits); i++)
            result->kinds.bits[i] |= dump->header->kinds.bits[i];
    }
    index_starts(&tracer);
    FOR_EACH(struct process *, process, lineage->processes) {
        find_parent(&tracer, process);
        if (process->parent)
            list_add(&process->parent->children, process);
        ranks_add(&process->attempt->ranks, dump_place(process->dump)->rank);
        ranks_add(&result->ranks, dump_place(process->dump)->rank);
        tests_add_scopes(&tracer.tests, process);
        mark_ancestors(process);
    }
    result->processes = lineage->processes.count;
    lineage->missing = unclaimed(&tracer);
    endings_find(lineage);
    roles_find_commands(lineage, trusts_launchers);
    return *lineage;
}
