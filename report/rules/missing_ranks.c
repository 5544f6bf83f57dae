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
    remark_add(
        &result->unwatched,
        format("the job of %s had %s, and only %s left dumps here", path_base(job->first->program),
               text_counted((size_t)size, "rank"), ranks_text(&job->ranks)),
        "Use a dump directory that all hosts share, or gather theirs. Start leaktrail on each rank, as in "
        "`mpirun leaktrail run -o DIR -- PROGRAM`.");
}

void rule_missing_ranks(const struct lineage *lineage, const struct policy *policy, struct result *result)
{
    struct map by_id = {0};
    struct list jobs = {0};

    if ((result->has_part_of_job = policy->one_rank))
        return;
    FOR_EACH(const struct process *, process, lineage->processes) {
        const struct lt_location_record *place = dump_place(process->dump);
        const uint64_t key[] = {place->job ? place->job : process->dump->header->run, (uint64_t)place->size};

        /* Ranks that have neither a job's id nor a launcher in common cannot be told to belong together. */
        if (!process_begins_rank(process) || (!place->job && !process->parent))
            continue;
        struct job *job = MAP_OBJECT(&by_id, key, struct job);
        if (!job->first) {
            job->first = process;
            list_add(&jobs, job);
        }
        ranks_add(&job->ranks, place->rank);
    }
    FOR_EACH(struct job *, job, jobs)
        check_job(job, result);
}
