/* From a stack to its site. */
#pragma once

#include "model/site.h"

/* Without a stack the site is the type of the resource's target, as in "[pipe]". `type` may be NULL. */
const struct site *site_of(const struct list *stack, const char *type);
/* For a finding inside a library. If that is the project's, its functions are named even where it is
 * installed. */
const struct site *site_inside(const struct list *stack, const char *type);
/* A release that other children block is another finding, so the functions that acquired them end the site.
 */
const struct site *site_with_blockers(const struct site *site, const struct list *stacks);
/* Adds a last name, in brackets. */
const struct site *site_ending_in(const struct site *site, const char *words);
