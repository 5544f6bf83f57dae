/* The ranks of a parallel job that left no dump. */
#include "base/text.h"
#include "model/ranks.h"
#include "rules/rules.h"

struct job {
    const struct process *first;
    struct list ranks;
};

static void check_job(const struct job *job, struct result *result)
{
    int32_t size = dump_place(job->first->dump)->size;

    if (job->ranks.count >= (size_t)size)
        return;
    result->has_part_of_job = true;
    add_remark(
        &result->unwatched,
        format("the job of %s had %s, and only %s left dumps here", base_name(job->first->program),
               counted((size_t)size, "rank"), ranks_text(&job->ranks)),
        "Use a dump directory that all hosts share, or gather theirs. Start leaktrail on each rank, as in "
        "`mpirun leaktrail run -o DIR -- PROGRAM`.");
}

void rule_missing_ranks(const struct lineage *lineage, const struct policy *policy, struct result *result)
{
    const struct process *process;
    struct map by_id = {0};
    struct list jobs = {0};
    struct job *job;

    if ((result->has_part_of_job = policy->one_rank))
        return;
    FOR_EACH(process, lineage->processes) {
        const struct lt_location_record *place = dump_place(process->dump);
        const uint64_t key[] = {place->job ? place->job : process->dump->header->run, (uint64_t)place->size};

        /* Ranks that have neither a job's id nor a launcher in common cannot be told to belong together. */
        if (!begins_rank(process) || (!place->job && !process->parent))
            continue;
        job = MAP_OBJECT(&by_id, key, struct job);
        if (!job->first) {
            job->first = process;
            list_add(&jobs, job);
        }
        add_rank(&job->ranks, place->rank);
    }
    FOR_EACH(job, jobs)
        check_job(job, result);
}
