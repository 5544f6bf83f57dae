#include "postmortem/postmortem.h"

#include "account/threads.h"
#include "base/text.h"
#include "lineage/ending.h"
#include "load/trouble.h"

void postmortem_examine(const struct account *account)
{
    const struct process *process = account->process;
    struct map seen = {0};

    if (!account->collector->policy->postmortems || account->excuse == EXCUSE_DEATH_TEST)
        return;
    struct postmortem *postmortem = COPY((struct postmortem){
        .program = process->program,
        .pid = account->dump->header->pid,
        .rank = dump_place(account->dump)->rank,
        .end = intern(ending_text(process)),
        .test = account_test(account, process_last_scope(process)),
        .cut_short = process_cut_short(process),
        .runs_tests = process_is_test(process) && !account->is_system_or_launcher,
        .incomplete = trouble_text(account->dump->header),
        .threads = threads_of(account),
        .timeline = postmortem_timeline(account),
        .held = postmortem_held(account),
    });
    FOR_EACH(const struct finding *, finding, account->collector->latest)
        if (MAP_ADD(&seen, finding) && excuses[finding->excuse].effect != ALWAYS_PASSES &&
            !problem_is(finding->problem, IS_HELD | IS_FATAL))
            list_add(&postmortem->misuse, finding);
    list_add(&account->collector->result->postmortems, postmortem);
}
