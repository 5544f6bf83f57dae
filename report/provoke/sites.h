/* The places where the project's code acquires something, from the plain run of `leaktrail provoke`. */
#pragma once

#include "lineage/process.h"
#include "model/finding.h"

/* A provocation for each, in the order in which they were first reached. Calls are at one site if they are to
 * the same function, from the same SITE_NAMES innermost calls of the project's. So the callers of a wrapper
 * such as xmalloc() are told apart. */
struct list sites_list(const struct list *dumps, struct list *warnings);
struct provocation *site_describe(const struct process *process, const struct lt_site_record *record,
                                  struct list *warnings);
