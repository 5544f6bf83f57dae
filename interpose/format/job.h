/* Which rank of which parallel job a process is, going by its launcher's variables. The library and the
 * command must agree on that. */
#pragma once

#include "format.h"
#include "known.h"

struct lt_job {
    uint64_t id;        /* the same on every rank; zero if the launcher does not say, or there is only one */
    int32_t rank;       /* or LT_NO_RANK */
    int32_t size;       /* zero if unknown */
    int32_t local_size; /* on this host; zero if unknown */
};

/* Like getenv(). */
typedef const char *lt_lookup(const char *name);

static inline int32_t lt_job_number(lt_lookup *variable, const char *name, int32_t otherwise)
{
    const char *text = name ? variable(name) : NULL;
    int32_t number = 0;

    if (!text || !*text)
        return otherwise;
    for (; *text; text++)
        if (*text < '0' || *text > '9' || (number = number * 10 + (*text - '0')) > LT_MAX_RANKS)
            return otherwise;
    return number;
}

static inline uint64_t lt_job_hash(lt_lookup *variable, const char *name, uint64_t hash)
{
    const char *text = name ? variable(name) : NULL;

    return text && *text ? lt_hash(hash, text, strlen(text)) : hash;
}

static inline struct lt_job lt_job_read(lt_lookup *variable)
{
    static const struct lt_launcher {
        const char *rank, *size, *local_size, *names[2];
    } launchers[] = {
#define LT_LAUNCH(rank, size, local_size, job, step, reason) {rank, size, local_size, {job, step}},
#include "known.def"
    };
    const struct lt_launcher *const slurm = launchers + sizeof launchers / sizeof *launchers - 1;
    const struct lt_launcher *launcher = launchers;
    const char *space = variable(lt_pmix_namespace);
    struct lt_job job = {0};

    while ((job.rank = lt_job_number(variable, launcher->rank, LT_NO_RANK)) == LT_NO_RANK &&
           launcher != slurm)
        launcher++;
    if (!launcher->size && space && strncmp(space, lt_slurm_namespace, strlen(lt_slurm_namespace)) == 0)
        launcher = slurm;
    job.size = lt_job_number(variable, launcher->size, 0);
    /* A batch script and an interactive shell have a SLURM_PROCID too. */
    if (job.rank == LT_NO_RANK || (launcher == slurm && job.size < 2) || (job.size && job.rank >= job.size))
        return (struct lt_job){.rank = LT_NO_RANK};
    job.local_size = lt_job_number(variable, launcher->local_size, 0);
    if (job.size != 1 && !(job.id = lt_job_hash(variable, "LEAKTRAIL_JOB", 0)) &&
        (job.id = lt_job_hash(variable, launcher->names[0], 0)))
        job.id = lt_job_hash(variable, launcher->names[1], job.id);

    if (job.id)
        job.id = lt_job_hash(variable, lt_slurm_restarts, job.id);
    return job;
}
