#include "account/candidate.h"

#include "account/agent.h"
#include "account/allowance.h"
#include "account/dependency.h"
#include "account/holders.h"
#include "account/inner.h"
#include "account/suppress.h"
#include "base/constants.h"
#include "base/text.h"
#include "symbols/fingerprint.h"

enum {
    MAX_OWNERS = 8
};

/* The owners include what a library keeps for itself, such as librdmacm's contexts. */
static struct list owners_of(const struct account *account, const struct history *history)
{
    const struct history *chain[MAX_OWNERS];
    struct list owners = {0};
    size_t count = 0;

    while (count < MAX_OWNERS && (history = account_parent(account, history)))
        chain[count++] = history;
    while (count > 0)
        list_add(&owners, lt_kind_name(chain[--count]->record->kind));
    return owners;
}

struct finding candidate_for(const struct account *account, const struct history *history)
{
    return (struct finding){.kind = history->record->kind,
                            .count = history_count(history),
                            .bytes = history->record->flags & LT_COUNTED ? 0 : history->bytes,
                            .is_memory = history->record->flags & LT_MEMORY,
                            .is_reachable = history->record->flags & LT_REACHABLE &&
                                            !lt_kind_has(history->record->kind, LT_LIBRARY_OBJECTS),
                            .owners = owners_of(account, history)};
}

void candidate_mark_late(struct finding *finding, const struct lt_scope_record *scope)
{
    finding->problem = LATE_RELEASE;
    if (scope->outcome == LT_FAILED || scope->outcome == LT_XFAILED)
        finding->excuse = EXCUSE_FAILED_TEST;
}

struct related *related_at(const struct account *account, const char *role, const struct lt_moment *moment)
{
    return COPY((struct related){intern(role), account_test(account, moment->scope),
                                 intern(dump_string(account->dump, moment->call)),
                                 .stack = account_whole_stack(account, moment->stack)});
}

struct related *related_handle(const struct account *account, const char *role,
                               const struct lt_handle_record *handle)
{
    struct related *related = related_at(account, role, &handle->acquired);

    related->kind = lt_kind_name(handle->kind);
    related->detail = intern(handle_text(account, handle));
    return related;
}

struct related *candidate_relate(const struct account *account, struct finding *finding, const char *role,
                                 const struct lt_moment *moment)
{
    list_add(&finding->related, related_at(account, role, moment));
    return finding->related.items[finding->related.count - 1];
}

void candidate_relate_by(const struct account *account, struct finding *finding, const char *action,
                         const struct lt_moment *moment)
{
    struct related *related = candidate_relate(account, finding, format("%s by", action), moment);

    related->names_agent = true;
    related->agent =
        agent_of(related->stack, !moment->scope && account->dump->records[LT_PYTHON_FRAME].count);
}

const char *handle_text(const struct account *account, const struct lt_handle_record *handle)
{
    return format("%s%s", handle->detail,
                  acquisition_text(account->dump, handle->kind, handle->detail, handle->acquired.call));
}

const char *acquisition_text(const struct dump *dump, enum lt_kind kind, const char *detail, lt_ref call)
{
    const char *verb = kind == LT_FD || kind == LT_LIBRARY            ? "opened"
                       : kind == LT_MAPPING                           ? "mapped"
                       : kind == LT_HEAP                              ? "allocated"
                       : lt_kind_parent_rule(kind) == LT_PARENT_WAITS ? "got"
                                                                      : "created";

    if (!call)
        return ", opened where no hook saw it, as by a raw system call or a driver";
    return format("%s%s by %s", *detail ? ", " : "", verb, dump_string(dump, call));
}

const char *allocation_text(const struct dump *dump, const struct lt_heap_total_record *total)
{
    return format("allocated by %s", total->call ? dump_string(dump, total->call) : "malloc");
}

const char *error_text(int error)
{
    if (error < LT_CUDA_ERRORS)
        return format("CUDA error %d", LT_CUDA_ERRORS - error);
    return error > 0 ? format("%s (%s)", constant_of_errno(error) ? constant_of_errno(error) : "an error",
                              strerror(error))
                     : format("status %d", error);
}

/* A small heap block is judged by its native stack, as the baselines that have it were. Its Python frames are
 * only shown. Growth is in no such baseline. */
static void find_site(const struct account *account, struct finding *finding, lt_ref stack, const char *type)
{
    lt_ref native = dump_native_stack(account->dump, stack), for_site = stack;

    finding->stack = account_stack(account, stack);
    finding->whole_stack = account_whole_stack(account, stack);
    if (finding->kind == LT_HEAP && finding->problem != GROWTH && native != stack) {
        if ((for_site = dump_site_stack(account->dump, stack)) == stack)
            finding->native = account_native_site(account, stack);
        else
            finding->native_stack = account_stack(account, native);
    }
    finding->site =
        site_with_blockers((finding->inside ? site_inside : site_of)(account_stack(account, for_site), type),
                           &finding->blockers);
    if (finding->type)
        finding->site = site_ending_in(finding->site, finding->type);
}

/* Nothing holds lost memory, whatever holds other blocks from its stack. */
static void find_holder(const struct account *account, struct finding *finding,
                        const struct lt_moment *acquired)
{
    const struct lt_holding_record *holding = holders_find(account, acquired->stack, acquired->scope, 0);

    if (holding && finding->problem != GROWTH && !(finding->is_memory && finding->problem == LEAK) &&
        problem_is(finding->problem, IS_HELD | IS_UNSETTLED))
        finding->held_by = holders_steps(account, holding, finding->kind);
}

struct finding *candidate_submit(const struct account *account, struct finding *finding, struct target target,
                                 const struct lt_moment *acquired, const char *suffix)
{
    const struct lt_scope_record *scope = dump_record(account->dump, acquired->scope);
    const struct attempt *attempt = process_attempt(account->process, acquired->scope);

    finding->test = attempt->test->name;
    find_site(account, finding, acquired->stack, target.type);
    if (suppressions_hide(account->collector, account->dump, finding, target.text,
                          dump_string(account->dump, acquired->call)) ||
        allowance_marker_hides(account, finding, attempt))
        return NULL;
    finding->detail = intern(format("%s%s", target.text, suffix));
    find_holder(account, finding, acquired);
    finding->outcome = scope ? scope->outcome : LT_OUTCOME_UNKNOWN;
    finding->program = account->process->program;
    finding->pid = account->dump->header->pid;
    /* A process is excused only for what its end cleans up. */
    bool is_covered =
        !lt_kind_has(finding->kind, LT_LIBRARY_OBJECTS) && !lt_kind_outlasts_process(finding->kind);
    if (account->excuse == EXCUSE_DEATH_TEST ||
        (account->excuse && is_covered && (!finding->excuse || excuses[finding->excuse].effect == RETAINS)))
        finding->excuse = account->excuse;
    if (!finding->inside)
        dependency_judge(account, finding, &target);
    if (allowance_region_hides(account, finding, acquired->stack))
        return NULL;
    finding->stack = finding->whole_stack;
    return collector_add(account->collector, finding, attempt, dump_place(account->dump)->rank);
}

struct finding *candidate_submit_handle(const struct account *account, const struct history *history,
                                        struct finding *finding, lt_ref scope, const char *suffix)
{
    const struct lt_handle_record *handle = history->record;
    struct lt_moment acquired = handle->acquired;

    acquired.scope = scope;
    return candidate_submit(
        account, finding, history->target, &acquired,
        format("%s%s%s", acquisition_text(account->dump, handle->kind, handle->detail, acquired.call), suffix,
               folded_text(&account->folded, handle)));
}
