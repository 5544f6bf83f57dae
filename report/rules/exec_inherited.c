/* Findings from descriptors that passed to another program. */
#include "account/candidate.h"
#include "account/inner.h"
#include "base/text.h"
#include "rules/rules.h"

/* A descriptor that has no handle yet, since no hook saw it opened, is charged to the scope that started the
 * program or the fork. */
static lt_ref scope_of(const struct account *account, const struct passing *passing)
{
    const struct process *passer = account_of(account, passing->dump)->process;
    const struct lt_scope_record *scope;

    if (passing->record->opening.serial)
        return passing->record->opening.scope;
    if (passer == account->process)
        return passing->record->moment.scope;
    FOR_EACH(scope, account->dump->records[LT_SCOPE])
        if (attempt_in(account->process, dump_ref(account->dump, scope)) == passer->attempt)
            return dump_ref(account->dump, scope);
    return 0;
}

static void charge(const struct account *account, const struct passing *passing, lt_ref scope)
{
    const struct lt_passed_fd_record *record = passing->record;

    const struct lt_moment acquired = {
        .stack = record->opening.stack, .scope = scope, .call = record->opening.call};
    const char *program = dump_string(passing->dump, record->program),
               *how = how_acquired(account->dump, LT_FD, record->detail, acquired.call);
    struct finding finding = {EXEC_INHERITED, LT_FD, .count = 1};

    relate_by(account_of(account, passing->dump), &finding, format("passed to %s", program), &record->moment);
    submit(account, &finding, target_parse(record->detail), &acquired,
           format("%s; %s got it as descriptor %d", how, program, record->fd));
}

void rule_exec_inherited(const struct account *account)
{
    const struct passing *passing;
    struct map seen = {0};

    /* A shell's redirections and make's job server are meant to pass, and do not show it. */
    if (account->is_bystander)
        return;
    FOR_EACH(passing, account->dump->passings) {
        const struct lt_fd_origin *opening = &passing->record->opening;
        lt_ref scope = scope_of(account, passing);
        /* Each fork records it anew. */
        const uint64_t key[] = {opening->serial, (uint64_t)passing->record->fd, scope};

        if (MAP_ADD(&seen, key) && !is_inner(account->dump, opening->owner, opening->stack))
            charge(account, passing, scope);
    }
}
