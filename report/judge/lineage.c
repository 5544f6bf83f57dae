#include "judge/lineage.h"

#include <inttypes.h>

#include "base/text.h"
#include "judge/ranks.h"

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
    struct result *result;
    struct map tests, attempts, runs, starts, latest_by_pid;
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

static struct pid_key pid_key(const struct dump *dump, int32_t pid, enum role role)
{
    return (struct pid_key){dump->header->run, dump->pid_space, pid, role};
}

/* For a parent in whichever pid namespace. */
static struct pid_key host_key(const struct dump *dump, int32_t pid)
{
    return (struct pid_key){dump->header->run, intern(dump->header->host), pid, PID_ON_HOST};
}

static struct starts *starts_of(struct tracer *tracer, struct pid_key key)
{
    return map_object(&tracer->starts, &key, sizeof key, sizeof(struct starts));
}

static struct run *run_of(struct tracer *tracer, const struct dump *dump)
{
    return map_object(&tracer->runs, &dump->header->run, sizeof dump->header->run, sizeof(struct run));
}

static struct attempt *attempt_of(struct tracer *tracer, const struct dump *dump, const char *name,
                                  uint64_t repeat, uint64_t time)
{
    uint64_t began = dump->header->wall_clock + (time - dump->header->started);
    const uint64_t key[] = {dump->header->run, (uintptr_t)name, repeat};
    struct attempt *attempt = map_object(&tracer->attempts, key, sizeof key, sizeof *attempt);

    if (!attempt->test) {
        struct test *test = attempt->test = map_object(&tracer->tests, &name, sizeof name, sizeof *test);

        test->name = name;
        if (test->runs++ == 0)
            list_add(&tracer->result->tests, test);
    }
    if (!attempt->test->began || began < attempt->test->began)
        attempt->test->began = began;
    return attempt;
}

struct attempt *attempt_in(const struct process *process, lt_ref scope)
{
    return scope ? map_get(&process->attempt_by_scope, &scope, sizeof scope) : process->attempt;
}

static void add_starts(struct tracer *tracer, const struct dump *dump, struct process *process)
{
    const struct lt_spawn_record *record;

    FOR_EACH(record, dump->records[LT_SPAWN]) {
        struct start *start = NEW(struct start);

        *start = (struct start){record, dump, process, false};
        if (record->type != LT_SPAWN_NONE)
            list_add(&tracer->all_starts, start);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct start *a = left, *b = right;

    return (a->record->time > b->record->time) - (a->record->time < b->record->time);
}

static void index_starts(struct tracer *tracer)
{
    const struct start *start;

    list_sort(&tracer->all_starts, by_time);
    FOR_EACH(start, tracer->all_starts) {
        struct pid_key key = start->record->type == LT_SPAWN_SHELL
                                 ? pid_key(start->dump, start->dump->header->pid, SHELLS_OF_PID)
                                 : pid_key(start->dump, start->record->pid, PID);

        list_add(&starts_of(tracer, key)->list, start);
    }
}

/* Takes the last start that came before the dump. Earlier ones of that pid left no dump. */
static struct start *claim_by_pid(struct starts *starts, uint64_t started, bool forked)
{
    struct start *start, *found = NULL;

    FOR_EACH(start, starts->list)
        if (!start->claimed && start->record->time <= started &&
            (start->record->type == LT_SPAWN_FORK) == forked)
            found = start;
    return found;
}

static struct start *claim(struct tracer *tracer, const struct dump *dump)
{
    const struct lt_header *header = dump->header;
    struct start *start = claim_by_pid(starts_of(tracer, pid_key(dump, header->pid, PID)), header->started,
                                       header->flags & LT_FORKED);
    struct starts *shells = starts_of(tracer, pid_key(dump, header->parent_pid, SHELLS_OF_PID));

    /* The child of a bare clone() records nothing until it calls exec. */
    if (!start && !(header->flags & LT_FORKED))
        start = claim_by_pid(starts_of(tracer, pid_key(dump, header->pid, PID)), header->started, true);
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
    const struct lt_scope_record *scope;
    lt_ref found = 0;

    FOR_EACH(scope, dump->records[LT_SCOPE])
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

static bool is_below_scopes(const struct process *process)
{
    while (process && !process->has_scopes)
        process = process->parent;
    return process != NULL;
}

static void find_parent(struct tracer *tracer, struct process *process)
{
    const struct dump *dump = process->dump;
    const struct start *start = claim(tracer, dump);
    bool began_namespace = dump->header->pid == 1 && dump->header->flags & LT_FORKED;
    struct pid_key own = pid_key(dump, dump->header->pid, PID), on_host = host_key(dump, dump->header->pid),
                   parents = began_namespace ? host_key(dump, dump->header->parent_pid)
                                             : pid_key(dump, dump->header->parent_pid, PID);
    const char *name = given_name(process);
    lt_ref scope = 0;

    if (start) {
        process->parent = start->process;
        scope = start->record->scope;
        process->launcher = !start->process  ? start->dump->header
                            : is_exec(start) ? start->process->launcher
                                             : NULL;
        process->is_whole_test = !start->process || (is_exec(start) && start->process->is_whole_test);
    } else if ((process->parent = map_get(&tracer->latest_by_pid, &parents, sizeof parents))) {
        scope = test_running_at(process->parent->dump, dump->header->started);
    } else {
        process->is_whole_test = dump->header->flags & LT_FIRST || !run_of(tracer, dump)->has_known_root;
    }
    *map_place(&tracer->latest_by_pid, &own, sizeof own) = process;
    *map_place(&tracer->latest_by_pid, &on_host, sizeof on_host) = process;
    /* A rank is a command in its own right, unless a test started it, and may mean it to die. Where the run
     * began inside the ranks, a process without a known parent is only an orphan. */
    process->is_whole_test |= begins_rank(process) &&
                              (process->parent || !run_of(tracer, dump)->began_in_rank) &&
                              !is_below_scopes(process);

    if (process->parent && (!name || name == given_name(process->parent))) {
        process->attempt = attempt_in(process->parent, scope);
        return;
    }
    process->attempt = attempt_of(tracer, dump, name, 0, dump->header->started);
    process->is_whole_test |= process->parent != NULL;
}

static void add_scopes(struct tracer *tracer, struct process *process)
{
    const struct dump *dump = process->dump;
    const struct lt_scope_record *scope;
    const struct lt_scope_usage_record *usage;
    const struct lt_tally_record *tally;
    struct map repeats = {0};

    FOR_EACH(scope, dump->records[LT_SCOPE]) {
        const char *name = intern(dump_string(dump, scope->name));
        uint64_t *repeat = map_object(&repeats, &name, sizeof name, sizeof *repeat);
        struct attempt *attempt = attempt_of(tracer, dump, name, (*repeat)++, scope->began);
        struct test *test = attempt->test;
        lt_ref ref = dump_ref(dump, scope);

        *map_place(&process->attempt_by_scope, &ref, sizeof ref) = attempt;
        add_rank(&attempt->ranks, dump_place(dump)->rank);
        if (scope->allowed)
            lt_kinds_parse(&attempt->allowed, dump_string(dump, scope->allowed));
        test->is_fixture = scope->type == LT_FIXTURE;
        test->only_skipped = scope->outcome == LT_SKIPPED && (test->runs == 1 || test->only_skipped);
        if (test->outcome != LT_FAILED)
            test->outcome = scope->outcome;
        process->has_scopes = true;
    }
    FOR_EACH(usage, dump->records[LT_SCOPE_USAGE])
        attempt_in(process, usage->scope)->test->usage = usage->after;
    FOR_EACH(tally, dump->records[LT_TALLY])
        if (lt_kind_in(&dump->header->kinds, tally->kind))
            attempt_in(process, tally->scope)->test->acquired[tally->kind] += tally->count;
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
    const struct start *start;

    FOR_EACH(start, tracer->all_starts) {
        struct missing *missing = start->claimed ? NULL : NEW(struct missing);

        if (!missing)
            continue;
        *missing = (struct missing){
            .program = dump_string(start->dump, start->record->program),
            .pid = start->record->pid,
            .parent = start->process,
            .attempt = start->process ? attempt_in(start->process, start->record->scope) : NULL,
            .is_whole_test = !start->process || (is_exec(start) && start->process->is_whole_test),
        };
        list_add(&list, missing);
    }
    return list;
}

static int by_start(const void *left, const void *right)
{
    const struct lt_header *a = ((const struct dump *)left)->header,
                           *b = ((const struct dump *)right)->header;

    return (a->started > b->started) - (a->started < b->started);
}

static void name_pid_spaces(struct tracer *tracer, const struct list *dumps)
{
    struct dump *dump;

    FOR_EACH(dump, *dumps)
        run_of(tracer, dump)->lacks_namespace |= !dump_place(dump)->pid_namespace;
    FOR_EACH(dump, *dumps)
        dump->pid_space =
            intern(format("%s %" PRIu64, dump->header->host,
                          run_of(tracer, dump)->lacks_namespace ? 0 : dump_place(dump)->pid_namespace));
}

struct lineage trace_lineage(struct list *dumps, struct result *result)
{
    struct tracer tracer = {.result = result};
    struct lineage lineage = {0};
    const struct dump *dump;
    struct process *process;

    list_sort(dumps, by_start);
    name_pid_spaces(&tracer, dumps);
    FOR_EACH(dump, *dumps) {
        struct run *run = run_of(&tracer, dump);

        result->runs += !run->counted;
        run->counted = true;
        run->has_known_root |= dump->header->flags & (LT_FIRST | LT_LAUNCHER);
        run->began_in_rank |=
            dump->header->flags & (LT_FIRST | LT_LAUNCHER) && dump_place(dump)->rank != LT_NO_RANK;
        process = dump->header->flags & LT_LAUNCHER ? NULL : NEW(struct process);
        add_starts(&tracer, dump, process);
        if (!process)
            continue;
        process->dump = dump;
        process->program =
            intern(dump->header->program ? dump_string(dump, dump->header->program) : "a program");
        list_add(&lineage.processes, process);
        for (size_t i = 0; i < COUNT(result->kinds.bits); i++)
            result->kinds.bits[i] |= dump->header->kinds.bits[i];
    }
    index_starts(&tracer);
    FOR_EACH(process, lineage.processes) {
        find_parent(&tracer, process);
        if (process->parent)
            list_add(&process->parent->children, process);
        add_rank(&process->attempt->ranks, dump_place(process->dump)->rank);
        add_rank(&result->ranks, dump_place(process->dump)->rank);
        add_scopes(&tracer, process);
        mark_ancestors(process);
    }
    result->processes = lineage.processes.count;
    lineage.missing = unclaimed(&tracer);
    return lineage;
}
