/* Findings from wrong releases. */
#include <inttypes.h>
#include <unistd.h>

#include "account/candidate.h"
#include "account/inner.h"
#include "account/inside.h"
#include "base/text.h"
#include "interpose/format/known.h"
#include "model/frame.h"
#include "rules/rules.h"
#include "symbols/names.h"

static struct map find_sweeps(const struct dump *dump)
{
    struct map sweeps = {0};

    FOR_EACH(const struct lt_misuse_record *, misuse, dump->records[LT_MISUSE])
        if (misuse->state == LT_CONFIRMED && misuse->type == LT_CLOSE_ALL_LOOP)
            MAP_ADD(&sweeps, misuse->moment.stack);
    return sweeps;
}

/* A loop that closes every number is no mistake. Nor is one over a listing of the open descriptors, which
 * meets the number that the listing itself had. */
static bool is_in_sweep(const struct map *sweeps, struct target target, const struct lt_moment *close)
{
    return MAP_GET(sweeps, close->stack) || target.lists_fds;
}

static bool is_in_registration_cache(const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->module && lt_known(LT_BY_LIBRARY, module_stem(frame->module), LT_IS_WATCHED) &&
            (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_REGISTRATION_CACHE) ||
             lt_known(LT_BY_FUNCTION, frame->exported, LT_IS_REGISTRATION_CACHE)))
            return true;
    return false;
}

static const char *outcome_of(const struct lt_misuse_record *misuse)
{
    if (misuse->state == LT_SUSPECTED)
        return "; the call never returned";
    return misuse->error ? format("; the call failed with %s", error_text(misuse->error)) : "";
}

static const char *call_of(const struct account *account, const struct lt_moment *moment)
{
    return moment->call ? dump_string(account->dump, moment->call) : "a call";
}

static const char *describe_unknown(const struct account *account, const struct lt_misuse_record *misuse)
{
    const char *call = call_of(account, &misuse->moment);

    if (misuse->offset)
        return format("; %s was given a pointer %s into it", call, text_counted(misuse->offset, "byte"));
    if (misuse->acquired.call)
        return format("; it is no %s, and was given to %s", lt_kind_name(misuse->kind), call);
    if (misuse->id >> 63) /* a key, not an address */
        return format("%s was called for no live %s", call, lt_kind_name(misuse->kind));
    return format("%s was given 0x%" PRIx64 ", which is no live %s", call, misuse->id,
                  misuse->kind == LT_HEAP ? "block" : lt_kind_name(misuse->kind));
}

static bool has_project_frame(const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == PROJECT)
            return true;
    return false;
}

/* Tests also use closed descriptors on purpose, and then pass. */
static bool may_explain_failure(const struct account *account, const struct lt_moment *use)
{
    const struct lt_scope_record *scope = dump_record(account->dump, use->scope);

    return process_cut_short(account->process) ||
           (scope ? scope->outcome == LT_FAILED : account->dump->header->status != 0);
}

/* Returns what to add to the detail, or NULL if it is no finding. */
static const char *judge_misuse(const struct account *account, const struct map *sweeps,
                                const struct lt_misuse_record *misuse, struct target target,
                                struct finding *finding)
{
    switch (misuse->type) {
    case LT_RELEASED_TWICE:
        finding->problem = DOUBLE_RELEASE;
        candidate_relate_by(account, finding,
                            misuse->earlier.call ? "released" : "first released unseen, as noticed",
                            &misuse->earlier);
        candidate_relate_by(account, finding, "released again", &misuse->moment);
        if (misuse->kind == LT_FD && is_in_sweep(sweeps, target, &misuse->moment))
            finding->excuse = EXCUSE_CLOSE_ALL;
        return outcome_of(misuse);
    case LT_RELEASED_UNKNOWN:
        finding->problem = INVALID_RELEASE;
        candidate_relate_by(account, finding, "released", &misuse->moment);
        return format("%s%s", describe_unknown(account, misuse), outcome_of(misuse));
    case LT_CLOSED_UNDER_OWNER:
        finding->problem = CLOSED_UNDER_OWNER;
        finding->wrong_call = misuse->earlier.stack;
        candidate_relate_by(account, finding, "closed", &misuse->earlier);
        if (misuse->moment.time)
            candidate_relate(account, finding, "its owner closed the number again", &misuse->moment);
        if (is_in_sweep(sweeps, target, &misuse->earlier))
            finding->excuse = EXCUSE_CLOSE_ALL;
        else if (inner_by_stack(account->dump, 0, misuse->earlier.stack))
            finding->excuse = EXCUSE_LIBRARYS_RELEASE;
        return "";
    case LT_USED_AFTER_RELEASE:
        finding->problem = USE_AFTER_RELEASE;
        candidate_relate_by(account, finding, "released", &misuse->earlier);
        candidate_relate_by(account, finding, "then used", &misuse->moment);
        finding->always_shown = may_explain_failure(account, &misuse->moment);
        return has_project_frame(account_stack(account, misuse->earlier.stack)) ? outcome_of(misuse) : NULL;
    case LT_UNMAPPED_REGISTERED:
        finding->problem = UNMAPPED_WHILE_REGISTERED;
        candidate_relate_by(account, finding, "unmapped", &misuse->moment);
        if (inner_by_stack(account->dump, misuse->owner, misuse->acquired.stack) ||
            is_in_registration_cache(account_stack(account, misuse->acquired.stack)))
            finding->excuse = EXCUSE_REGISTRATION_CACHE;
        finding->always_shown = !finding->excuse;
        return format("; %s took its memory away", call_of(account, &misuse->moment));
    default:
        return NULL;
    }
}

/* The test that acquired the resource is charged. If a fixture or no scope did, the one that released it
 * wrongly is. */
static lt_ref scope_at_fault(const struct dump *dump, const struct lt_misuse_record *misuse,
                             enum problem problem)
{
    const struct lt_scope_record *scope = dump_record(dump, misuse->acquired.scope);
    lt_ref offender = problem == CLOSED_UNDER_OWNER ? misuse->earlier.scope : misuse->moment.scope;

    return (scope && scope->type == LT_TEST) || !offender ? misuse->acquired.scope : offender;
}

/* An inner descriptor has only its owner's stack. The owner's kind is known while the ledger has a record
 * from that stack, which it may have reused by the end of a long run. */
static const char *owner_clause(const struct account *account, const struct lt_misuse_record *misuse)
{
    FOR_EACH(const struct history *, history, account->histories)
        if (history->record->acquired.stack == misuse->owner &&
            lt_kind_has(history->record->kind, LT_LIBRARY_OBJECTS))
            return format(", as part of the %s", lt_kind_name(history->record->kind));
    return "";
}

static void charge(const struct account *account, const struct map *sweeps,
                   const struct lt_misuse_record *misuse)
{
    struct finding finding = {
        .kind = misuse->kind, .count = misuse->count, .wrong_call = misuse->moment.stack};
    struct target target = target_parse(misuse->detail);
    struct lt_moment where = misuse->acquired;
    const char *remarks = judge_misuse(account, sweeps, misuse, target, &finding), *how = "";

    if (!remarks)
        return;
    /* A bad free corrupts the whole process. A library's wrong release of its own handle harms only that
     * library, and so matters only if that is the project. */
    if (!finding.excuse && misuse->kind != LT_HEAP &&
        (misuse->type == LT_RELEASED_TWICE || misuse->type == LT_RELEASED_UNKNOWN) &&
        inner_by_call(account->dump, misuse->inside, misuse->moment.stack, misuse->moment.call)) {
        if (misuse->kind != LT_FD) {
            finding.excuse = EXCUSE_LIBRARYS_RELEASE;
        } else if (inner_by_stack(account->dump, misuse->owner, misuse->acquired.stack) &&
                   misuse->earlier.call &&
                   !inner_by_stack(account->dump, misuse->owner, misuse->earlier.stack)) {
            finding.problem = CLOSED_UNDER_OWNER;
            finding.wrong_call = misuse->earlier.stack;
            remarks = format("; a fabric library owned it%s%s", owner_clause(account, misuse), remarks);
        } else if (inner_by_stack(account->dump, misuse->owner, misuse->acquired.stack)) {
            finding.excuse = EXCUSE_LIBRARYS_DESCRIPTOR;
        }
        /* One layer may release what the layer above already has, so only a refused call is proof. */
        if (finding.excuse && misuse->error &&
            (finding.inside = inside_project(account, misuse->moment.stack)))
            finding.excuse = NO_EXCUSE;
    }
    if (misuse->kind == LT_HEAP && (misuse->offset || misuse->type == LT_RELEASED_TWICE))
        target = target_named(
            format("block of %s at 0x%" PRIx64, text_counted(misuse->bytes, "byte"), misuse->id));
    /* A descriptor that the kernel gave to a library's call was acquired by that call. */
    if (!where.call && misuse->kind == LT_FD && misuse->owner)
        where.stack = misuse->owner;
    else if (where.call || misuse->kind == LT_FD)
        how = acquisition_text(account->dump, misuse->kind, target.text, where.call);
    else
        where = misuse->moment;
    if (misuse->kind == LT_FD)
        how = format("%s as number %" PRIu64, how, misuse->id);
    where.scope = scope_at_fault(account->dump, misuse, finding.problem);
    candidate_submit(account, &finding, target, &where, format("%s%s", how, remarks));
}

void rule_misuse(const struct account *account)
{
    const struct lt_header *header = account->dump->header;
    struct map sweeps = find_sweeps(account->dump);

    FOR_EACH(const struct lt_misuse_record *, misuse, account->dump->records[LT_MISUSE]) {
        bool stands = misuse->state == LT_CONFIRMED ||
                      (misuse->state == LT_SUSPECTED && process_cut_short(account->process) &&
                       account->process->ending.type != RUNNING);

        if (stands && misuse->count && lt_kind_in(&header->kinds, misuse->kind) &&
            !(misuse->kind == LT_FD && misuse->id <= STDERR_FILENO))
            charge(account, &sweeps, misuse);
    }
}
