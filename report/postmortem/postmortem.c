#include "postmortem/postmortem.h"

#include "account/threads.h"
#include "base/text.h"
#include "lineage/ending.h"
#include "load/trouble.h"

void postmortem_examine(const struct account *account)
{
    const struct process *process = account->process;
    struct autopsy *autopsy;
    const struct finding *finding;
    struct map seen = {0};

    if (!account->collector->policy->autopsies)
        return;
    autopsy = COPY((struct autopsy){
        .program = process->program,
        .pid = account->dump->header->pid,
        .rank = dump_place(account->dump)->rank,
        .end = intern(ending_text(process)),
        .test = account_test(account, last_scope(process)),
        .cut_short = was_cut_short(process),
        .is_test_process = is_test_process(process) && !account->is_bystander,
        .incomplete = trouble_text(account->dump->header),
        .threads = threads_of(account),
        .timeline = timeline_of(account),
        .held = held_by(account),
    });
    FOR_EACH(finding, account->collector->latest)
        if (MAP_ADD(&seen, finding) && !problem_is(finding->problem, IS_HELD | IS_FATAL))
            list_add(&autopsy->misuse, finding);
    list_add(&account->collector->result->autopsies, autopsy);
}
