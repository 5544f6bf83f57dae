/* Rules that hide findings: the user's files, those that a program has for LeakSanitizer, and built-in ones
 * for caches that system libraries keep. */
#pragma once

#include "account/collect.h"

/* Adds a file's rules to the list. Returns NULL, or an error with the file and line. */
const char *suppressions_read(const char *path, struct list *rules);

/* Whether a rule hides the finding, which is then counted in the result. `call` acquired it, and may be NULL.
 */
bool suppressions_hide(struct collector *collector, const struct dump *dump, const struct finding *finding,
                       const char *target, const char *call);
/* Adds those of the user's rules that have matched nothing to the result. */
void suppressions_list_unused(const struct collector *collector);
