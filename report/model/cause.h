/* Findings that share their acquiring line have one cause, and reports give them one entry. */
#pragma once

#include "model/finding.h"

/* The findings of one cause that have the same problem, kind and standing. */
struct group {
    struct finding sum;   /* the first of them, with the amounts of all */
    struct list findings; /* at least one */
    struct list tests;
    const struct cause *cause;
};

struct cause {
    struct list groups; /* worst first */
    struct list tests;
};

/* The innermost frame of the project's; failing that, of a dependency's; or NULL. */
const struct frame *stack_own_frame(const struct list *stack);
/* "/src/db.c:12", or without lines "libdb.so+0x1a2b" */
const char *frame_place(const struct frame *frame);
/* The place of that frame in the finding's stack, or else its site. It is interned. */
const char *finding_cause(const struct finding *finding);

/* Worst first: those that fail, then crashes and wrong releases, then by the number of tests and the amount.
 */
struct list causes_of(const struct list *findings);
/* The groups of each of those in turn. */
struct list groups_of(const struct list *findings);
const struct group *group_of_one(const struct finding *finding);
