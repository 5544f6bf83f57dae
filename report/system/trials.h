/* Runs a command once for each site, several at a time, and without its input and output. */
#pragma once

#include "system/launch.h"

struct trials {
    struct launch model; /* its directory gets one for each run */
    unsigned at_once;
    size_t finished; /* a result */
};

/* The plain run, which lists the sites of these kinds. Returns how long it took, or a negative number. */
double trials_list_sites(const struct trials *trials, const char *kinds, struct result *result);
/* `sites` are provocations. Returns false if a signal has asked us to stop. */
bool trials_run(struct trials *trials, const struct list *sites);
void trials_remove_directory(const char *path);
