/* Findings from descriptors that passed to another program. */
#include "account/candidate.h"
#include "account/inner.h"
#include "base/text.h"
#include "rules/rules.h"

/* A descriptor that has no handle yet, since no hook saw it opened, is charged to the scope that started the
 * program or the fork. */
static lt_ref scope_of(const struct account *account, const struct passed_fd *passed_fd)
{
    const struct process *passer = account_of(account, passed_fd->dump)->process;

    if (passed_fd->record->opening.serial)
        return passed_fd->record->opening.scope;
    if (passer == account->process)
        return passed_fd->record->moment.scope;
    FOR_EACH(const struct lt_scope_record *, scope, account->dump->records[LT_SCOPE])
        if (process_attempt(account->process, dump_ref(account->dump, scope)) == passer->attempt)
            return dump_ref(account->dump, scope);
    return 0;
}

static void charge(const struct account *account, const struct passed_fd *passed_fd, lt_ref scope)
{
    const struct lt_passed_fd_record *record = passed_fd->record;

    const struct lt_moment acquired = {
        .stack = record->opening.stack, .scope = scope, .call = record->opening.call};
    const char *program = dump_string(passed_fd->dump, record->program),
               *how = acquisition_text(account->dump, LT_FD, record->detail, acquired.call);
    struct finding finding = {EXEC_INHERITED, LT_FD, .count = 1};

    candidate_relate_by(account_of(account, passed_fd->dump), &finding, format("passed to %s", program),
                        &record->moment);
    candidate_submit(account, &finding, target_parse(record->detail), &acquired,
                     format("%s; %s got it as descriptor %d", how, program, record->fd));
}

void rule_exec_inherited(const struct account *account)
{
    struct map seen = {0};

    /* A shell's redirections and make's job server are meant to pass, and do not show it. */
    if (account->is_system_or_launcher || account->excuse == EXCUSE_DEATH_TEST)
        return;
    FOR_EACH(const struct passed_fd *, passed_fd, account->dump->passed_fds) {
        const struct lt_fd_origin *opening = &passed_fd->record->opening;
        lt_ref scope = scope_of(account, passed_fd);
        /* Each fork records it anew. */
        const uint64_t key[] = {opening->serial, (uint64_t)passed_fd->record->fd, scope};

        if (MAP_ADD(&seen, key) && !inner_by_stack(account->dump, opening->owner, opening->stack))
            charge(account, passed_fd, scope);
    }
}
