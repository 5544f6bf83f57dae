#include "judge/judge.h"

#include "base/progress.h"
#include "base/text.h"
#include "judge/completeness.h"
#include "judge/examine.h"
#include "judge/ipc.h"
#include "judge/levels.h"
#include "judge/ranks.h"
#include "judge/site.h"
#include "judge/suppress.h"
#include "judge/tasks.h"
#include "judge/threads.h"
#include "judge/unfreed.h"
#include "symbols/origin.h"
#include "symbols/symbolize.h"

struct account account_of(struct collector *collector, const struct dump *dump)
{
    return (struct account){collector, map_get(&collector->processes, &dump, sizeof(void *)), .dump = dump};
}

const struct list *account_stack(const struct account *account, lt_ref stack)
{
    return symbolize(account->dump, stack, &account->collector->result->warnings);
}

const struct site *native_site(const struct account *account, lt_ref stack)
{
    return site_of(account_stack(account, dump_native_stack(account->dump, stack)), "");
}

const char *account_test(const struct account *account, lt_ref scope)
{
    return attempt_in(account->process, scope)->test->name;
}

bool notes_retained_memory(const struct account *account, lt_ref scope)
{
    return !account->is_bystander && (scope || !account->process->has_scopes);
}

struct related *related_at(const struct account *account, const char *role, const struct lt_moment *moment)
{
    const struct removal *removal = map_get(&account->collector->removers, &moment, sizeof(void *));
    struct related *related = NEW(struct related);
    struct account remover;

    if (removal) {
        remover = account_of(account->collector, removal->dump);
        account = &remover;
        moment = removal->moment;
    }
    *related = (struct related){intern(role), account_test(account, moment->scope),
                                intern(dump_string(account->dump, moment->call)),
                                .stack = account_stack(account, moment->stack)};
    return related;
}

struct related *relate(const struct account *account, struct finding *finding, const char *role,
                       const struct lt_moment *moment)
{
    list_add(&finding->related, related_at(account, role, moment));
    return finding->related.items[finding->related.count - 1];
}

const char *how_acquired(const struct dump *dump, enum lt_kind kind, const char *detail, lt_ref call)
{
    const char *verb = kind == LT_FD                                  ? "opened"
                       : kind == LT_MAPPING                           ? "mapped"
                       : kind == LT_HEAP                              ? "allocated"
                       : lt_kind_parent_rule(kind) == LT_PARENT_WAITS ? "got"
                                                                      : "created";

    if (!call)
        return ", opened where no hook saw it, as by a raw system call or a driver";
    return format("%s%s by %s", *detail ? ", " : "", verb, dump_string(dump, call));
}

const char *error_text(int error)
{
    if (error < LT_CUDA_ERRORS)
        return format("CUDA error %d", LT_CUDA_ERRORS - error);
    return error > 0 ? format("%s (%s)", strerrorname_np(error) ? strerrorname_np(error) : "an error",
                              strerror(error))
                     : format("status %d", error);
}

struct finding *submit(const struct account *account, struct finding *finding, enum lt_kind kind,
                       const struct lt_moment *acquired, const char *suffix)
{
    const struct lt_scope_record *scope = dump_record(account->dump, acquired->scope);
    struct collector *collector = account->collector;

    finding->kind = intern(lt_kind_name(kind));
    finding->test = account_test(account, acquired->scope);
    finding->stack = account_stack(account, acquired->stack);
    finding->site = site_with_blockers(site_of(finding->stack, finding->detail), &finding->blockers);
    if (kind == LT_HEAP && dump_native_stack(account->dump, acquired->stack) != acquired->stack)
        finding->native = native_site(account, acquired->stack);
    if (suppress(&collector->policy->suppressions, finding, kind, dump_string(account->dump, acquired->call),
                 collector->result))
        return NULL;
    if (allow(&attempt_in(account->process, acquired->scope)->allowed, finding, kind, collector->result))
        return NULL;
    finding->detail = intern(format("%s%s", finding->detail, suffix));
    finding->outcome = scope ? scope->outcome : LT_OUTCOME_UNKNOWN;
    finding->program = account->process->program;
    finding->pid = account->dump->header->pid;
    /* The excuses are for what the end of the process cleans up. */
    if (!finding->excuse && lt_kind_family(kind) == LT_FAMILY_LIBC && kind != LT_SHM)
        finding->excuse = account->excuse;
    return collect(collector, finding, attempt_in(account->process, acquired->scope),
                   dump_place(account->dump)->rank);
}

static bool runs_project_code(const struct dump *dump)
{
    const struct lt_python_frame_record *frame;
    const struct lt_module_record *module;

    FOR_EACH(module, dump->records[LT_MODULE])
        if (module_origin(dump, module) == PROJECT)
            return true;
    FOR_EACH(frame, dump->records[LT_PYTHON_FRAME])
        if (python_origin(dump_string(dump, frame->file)) == PROJECT)
            return true;
    return false;
}

static void find_excuse(struct account *account)
{
    const struct process *process = account->process;
    const struct lt_header *header = account->dump->header;
    bool of_system;

    if (process->has_scopes)
        return;
    of_system = is_system_path(process->program) && !runs_project_code(account->dump);
    if (launches_ranks(process) ||
        (process->is_whole_test &&
         (process->has_tests_below || (of_system && account->dump->records[LT_SPAWN].count))))
        account->excuse = "in a command that only launches the tests";
    else if (!process->is_whole_test && of_system)
        account->excuse = "in a system program";
    account->is_bystander = account->excuse != NULL;
    if (!account->excuse && is_manager(account->dump))
        account->excuse = "in a multiprocessing manager, which exits with its threads at work";
    if (!account->excuse && header->flags & LT_FORKED && header->end != LT_END_EXIT &&
        !was_cut_short(process))
        account->excuse = "in a forked child that ended by _exit or exec";
}

static void judge_process(struct collector *collector, const struct process *process)
{
    struct account account = {.collector = collector, .process = process, .dump = process->dump};
    struct handles handles = gather_handles(&account);

    /* It ends in the middle of a test, on purpose and perhaps by a deliberate mistake. */
    if (process->dump->header->flags & LT_DEATH_TEST && process->ending.type != HUNG)
        return;
    find_excuse(&account);
    collector->latest = (struct list){0};
    collector->result->cut_short |=
        was_cut_short(process) && (is_test_process(process) || process->ending.type == HUNG);
    charge_handles(&handles);
    charge_ipc(&handles);
    charge_passings(&account);
    charge_misuse(&account);
    charge_shortages(&account);
    if (process->dump->header->scan == LT_SCAN_DONE && !was_cut_short(process))
        charge_heap(&account);
    charge_death(&handles);
    measure_levels(&handles);
    if (collector->policy->autopsies)
        list_add(&collector->result->autopsies, examine(&handles, &collector->latest));
}

void judge(struct list *dumps, const struct policy *policy, struct result *result)
{
    struct collector collector = {.policy = policy, .result = result};
    struct lineage lineage = trace_lineage(dumps, result);
    const struct process *process;

    find_endings(&lineage, dumps);
    FOR_EACH(process, lineage.processes)
        *map_place(&collector.processes, &process->dump, sizeof(void *)) = (void *)process;
    link_passings(dumps);
    match_removals(&collector, dumps);
    FOR_EACH(process, lineage.processes)
        check_blind_spots(process, result);
    result->has_part_of_job = policy->one_rank;
    if (!policy->one_rank)
        find_missing_ranks(&lineage, result);
    check_completeness(&lineage, dumps, policy->fail_on_unwatched, result);
    FOR_EACH(process, lineage.processes) {
        show_progress("judging processes", process_at, lineage.processes.count);
        judge_process(&collector, process);
    }
    count_unfreed(&collector);
    sort_findings(result);
    clear_progress();
}
