/* Findings from descriptors that passed to another program. */
#include "base/text.h"
#include "judge/charge.h"
#include "judge/inner.h"

/* One that no hook saw, and no comparison yet, is from the scope that started the program or the fork. */
static lt_ref scope_of(const struct account *account, const struct passing *passing)
{
    const struct process *passer = account_of(account->collector, passing->dump).process;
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
    const struct account passer = account_of(account->collector, passing->dump);
    const struct lt_moment acquired = {
        .stack = record->opening.stack, .scope = scope, .call = record->opening.call};
    const char *program = dump_string(passing->dump, record->program),
               *how = how_acquired(account->dump, LT_FD, record->detail, acquired.call);
    struct finding finding = {.problem = EXEC_INHERITED, .detail = record->detail, .count = 1};

    relate(&passer, &finding, format("passed to %s by", program), &record->moment);
    submit(account, &finding, LT_FD, &acquired,
           format("%s; %s got it as descriptor %d", how, program, record->fd));
}

void charge_passings(const struct account *account)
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
        void **place = map_place(&seen, key, sizeof key);

        if (!*place && !is_inner(account->dump, opening->owner, opening->stack))
            charge(account, passing, scope);
        *place = (void *)passing;
    }
}
