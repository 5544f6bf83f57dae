/* Rules that hide findings: the user's files, and built-in ones for caches that system libraries keep. */
#pragma once

#include "result.h"

#define SUPPRESSIONS_VERSION_LINE "# leaktrail suppressions, version "

enum {
    SUPPRESSIONS_VERSION = 2
};

/* The line that hides this finding and no other. */
const char *exact_rule(const struct finding *finding);

/* Adds a file's rules to the list. Returns NULL, or an error with the file and line. */
const char *read_suppressions(const char *path, struct list *rules);

/* Whether a rule hides the finding, which is then counted in the result. `call` may be NULL. */
bool suppress(const struct list *rules, const struct finding *finding, enum lt_kind kind, const char *call,
              struct result *result);
/* The same for the kinds that its test is marked as leaking. */
bool allow(const struct lt_kind_set *kinds, const struct finding *finding, enum lt_kind kind,
           struct result *result);
