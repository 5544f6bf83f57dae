/* A site names where a resource was acquired, in a way that survives rebuilds and library updates. */
#pragma once

#include "result.h"

/* `target` describes the resource. It makes the site when there is no stack. */
const struct site *site_of(const struct list *stack, const char *target);
/* `names` are interned. */
const struct site *site_from_names(struct list names, size_t acquirer, bool loose);

/* Whether a loose one is the other less a few frames, as tail calls would leave it, or they differ only
 * in a name that a test framework made up. */
bool sites_alike(const struct site *a, const struct site *b);

/* A refusal that other children cause is another finding, so their acquiring functions end the site. */
const struct site *site_with_blockers(const struct site *site, const struct list *stacks);
