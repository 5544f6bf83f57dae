/* A site is a finding's fingerprint: it names where a resource was acquired, in a way that survives rebuilds
 * and library updates. An example is "open_log < Server::start < main". */
#pragma once

#include "base/list.h"

enum {
    SITE_NAMES = 8
};

struct site {
    struct list names; /* innermost first */
    size_t acquirer;   /* how many of them it takes to reach the project's code */
    const char *text;
    bool loose;         /* tail calls may have removed names */
    unsigned build;     /* the build_trait bits of its frames */
    struct list folded; /* those of its frames that are in folded functions */
};

/* `names` are interned. `acquirer` may be zero for all of them. */
struct site *site_from_names(struct list names, size_t acquirer, bool loose);
/* Whether a loose one is the other less a few frames, as tail calls would leave it, or they differ only
 * in names that a test framework made up or that a build has changed. */
bool sites_alike(const struct site *a, const struct site *b);
/* From 3.12 on, a comprehension runs in the frame around it. Gives the name as it is there, or NULL if it is
 * a comprehension's own. */
const char *name_without_comprehensions(const char *name);
