#include "judge/judge.h"

#include "base/text.h"
#include "judge/charge.h"
#include "judge/completeness.h"
#include "judge/site.h"
#include "judge/suppress.h"
#include "symbols/origin.h"
#include "symbols/symbolize.h"

const struct list *account_stack(const struct account *account, lt_ref stack, lt_ref call)
{
    return symbolize(account->dump, stack, call, &account->collector->result->warnings);
}

const char *account_test(const struct account *account, lt_ref scope)
{
    return attempt_in(account->process, scope)->test->name;
}

bool notes_retained_memory(const struct account *account, lt_ref scope)
{
    return !account->is_bystander && (scope || !account->process->has_scopes);
}

struct related *relate(const struct account *account, struct finding *finding, const char *role,
                       const struct lt_moment *moment)
{
    return add_related(finding, role, account_test(account, moment->scope),
                       account_stack(account, moment->stack, moment->call));
}

const char *how_acquired(const struct dump *dump, enum lt_kind kind, const char *detail, lt_ref call)
{
    const char *verb = kind == LT_FD                           ? "opened"
                       : kind == LT_MAPPING                    ? "mapped"
                       : kind == LT_HEAP                       ? "allocated"
                       : lt_kind_bond(kind) == LT_BOND_AWAITED ? "got"
                                                               : "created";

    if (!call)
        return ", opened where no hook saw it, as by a raw system call or a driver";
    return format("%s%s by %s", *detail ? ", " : "", verb, dump_string(dump, call));
}

const char *error_text(int error)
{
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
    finding->stack = account_stack(account, acquired->stack, acquired->call);
    finding->site = site_with_blockers(site_of(finding->stack, finding->detail), &finding->blockers);
    if (suppress(&collector->policy->suppressions, finding, kind, dump_string(account->dump, acquired->call),
                 collector->result))
        return NULL;
    finding->detail = intern(format("%s%s", finding->detail, suffix));
    finding->outcome = scope ? scope->outcome : LT_OUTCOME_UNKNOWN;
    finding->program = account->process->program;
    finding->pid = account->dump->header->pid;
    if (!finding->excuse && lt_kind_family(kind) == LT_FAMILY_LIBC)
        finding->excuse = account->excuse;
    return collect(collector, finding, attempt_in(account->process, acquired->scope));
}

static void charge_crash(const struct account *account, int signal_number)
{
    static const struct list no_stack;
    const struct lt_scope_record *scope, *running = NULL;
    struct finding crash = {CRASH,
                            intern("process"),
                            .stack = &no_stack,
                            .count = 1,
                            .program = account->process->program,
                            .pid = account->dump->header->pid};
    const char *signal_name = format("SIG%s", sigabbrev_np(signal_number));
    bool collecting = false;

    FOR_EACH(scope, account->dump->records[LT_SCOPE]) {
        if (!scope->ended && !collecting &&
            (scope->type == LT_TEST || scope->collecting || scope->teardown)) {
            running = scope;
            collecting = scope->collecting;
        }
    }
    crash.site = site_of(&no_stack, signal_name);
    crash.detail =
        intern(format("%s died of %s%s", base_name(crash.program), signal_name,
                      collecting ? " during a garbage collection that leaktrail started at the end of "
                                   "the test; --no-gc leaves that out"
                                 : ""));
    collect(account->collector, &crash,
            attempt_in(account->process, running ? dump_ref(account->dump, running) : 0));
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
    if (process->is_whole_test &&
        (process->has_tests_below || (of_system && account->dump->records[LT_SPAWN].count)))
        account->excuse = "in a command that only launches the tests";
    else if (!process->is_whole_test && of_system)
        account->excuse = "in a system program";
    account->is_bystander = account->excuse != NULL;
    if (!account->excuse && header->flags & LT_FORKED && header->end != LT_END_EXIT)
        account->excuse = "in a forked child that ended by _exit or exec";
}

void judge(struct list *dumps, const struct policy *policy, struct result *result)
{
    struct collector collector = {.policy = policy, .result = result};
    struct lineage lineage = trace_lineage(dumps, result);
    const struct process *process;

    FOR_EACH(process, lineage.processes)
        check_blind_spots(process, result);
    check_completeness(&lineage, policy->fail_on_unwatched, result);
    FOR_EACH(process, lineage.processes) {
        struct account account = {.collector = &collector, .process = process, .dump = process->dump};

        find_excuse(&account);
        charge_handles(&account);
        charge_misuse(&account);
        if (process->dump->header->scan == LT_SCAN_DONE)
            charge_heap(&account);
        if (crash_signal(process))
            charge_crash(&account, crash_signal(process));
    }
    sort_findings(result);
}
