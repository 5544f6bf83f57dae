/* Runs a command under the preload. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <stdint.h>

#include "result.h"

struct launch {
    char **command;
    const char *directory; /* NULL for a temporary one; absolute afterwards */
    const char *test, *kinds;
    bool no_gc;
    double timeout; /* in seconds; zero for none */
    /* Results: */
    const char *file_prefix; /* of this run's dumps */
    int status;              /* as a shell would give it */
    bool by_keyboard;        /* it died of Ctrl-C */
};

/* Returns false, with an obstacle in the result, if the command was not run. */
bool launch(struct launch *run, struct result *result);

/* Removes the temporary directory and this run's dumps in it. */
void remove_dumps(const struct launch *run);

#endif
