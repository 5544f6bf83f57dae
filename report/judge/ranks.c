#include "judge/ranks.h"

#include <stdlib.h>

#include "base/text.h"
#include "interpose/format/known.h"

struct job {
    const struct process *first;
    struct list ranks;
};

void add_rank(struct list *ranks, int32_t rank)
{
    size_t low = 0, high = ranks->count;

    if (rank == LT_NO_RANK)
        return;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (rank_number(ranks->items[middle]) < rank)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ranks->count && rank_number(ranks->items[low]) == rank)
        return;
    list_add(ranks, NULL);
    memmove(ranks->items + low + 1, ranks->items + low, (ranks->count - 1 - low) * sizeof *ranks->items);
    ranks->items[low] = format("%d", rank);
}

bool begins_rank(const struct process *process)
{
    const struct lt_location_record *own = dump_place(process->dump),
                                    *above = process->parent ? dump_place(process->parent->dump) : NULL;

    return own->rank != LT_NO_RANK && (!above || above->rank != own->rank || above->job != own->job);
}

bool launches_ranks(const struct process *process)
{
    return lt_known(LT_BY_FILE_NAME, process->program, LT_IS_RANK_LAUNCHER);
}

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

void find_missing_ranks(const struct lineage *lineage, struct result *result)
{
    const struct process *process;
    struct map by_id = {0};
    struct list jobs = {0};
    struct job *job;

    FOR_EACH(process, lineage->processes) {
        const struct lt_location_record *place = dump_place(process->dump);
        const uint64_t key[] = {place->job ? place->job : process->dump->header->run, (uint64_t)place->size};

        /* Ranks that have neither a job's id nor a launcher in common cannot be told to belong together. */
        if (!begins_rank(process) || (!place->job && !process->parent))
            continue;
        job = map_object(&by_id, key, sizeof key, sizeof *job);
        if (!job->first) {
            job->first = process;
            list_add(&jobs, job);
        }
        add_rank(&job->ranks, place->rank);
    }
    FOR_EACH(job, jobs)
        check_job(job, result);
}
