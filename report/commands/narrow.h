/* Keeps the part of a result that is about some tests or kinds. */
#pragma once

#include "model/result.h"

struct narrowing {
    struct list patterns;   /* for tests' names, as in suppressions */
    const char *kinds;      /* a valid list of them, or NULL */
    bool kinds_are_default; /* from the settings, so a run that has kept to them is not narrowed */
};

/* A pattern or a list of kinds that selects nothing makes the result unjudged. */
struct result result_narrow(const struct result *whole, const struct narrowing *narrowing);
