/* Runs a command under the preload. */
#pragma once

#include <stdint.h>

#include "interpose/format/job.h"
#include "model/result.h"

struct launch {
    char **command;
    const char *directory; /* NULL for a temporary one; absolute afterwards */
    const char *test, *kinds, *repeat, *limits;
    const char *fail_at, *only_test; /* for provoke */
    bool no_gc, bpf, free_stacks;
    struct lt_job job; /* that we are a rank of */
    double timeout;    /* in seconds; zero for none */
    /* Results: */
    const char *file_prefix; /* of this run's dumps */
    int status;              /* as a shell would give it */
    int signal;              /* that it died of, or zero */
    bool call_was_failed;
    bool by_keyboard; /* it died of Ctrl-C */
};

struct lt_job job_from_environment(void);
bool job_has_other_ranks(const struct lt_job *job);

/* Returns false, with the cause in the result's `unjudged`, if the command was not run. */
bool launch_run(struct launch *run, struct result *result);

/* Removes the temporary directory and this run's dumps in it. */
void launch_remove_dumps(const struct launch *run);
