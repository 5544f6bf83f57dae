/* Says what a resource is, in the words that the preload uses, and whose it is. */
#pragma once

#include "kernel/tree.h"

/* Valid until the next call. */
const char *path_in(const struct event *event);
void set_detail(struct resource *resource, const char *text);
void describe_descriptor(struct resource *resource, const struct event *event);
void describe_address(struct resource *resource, const struct event *event);

const char *call_name(int number);
bool replaces_descriptor(int call);

/* Whether the C library, its loader or Go's runtime keeps it for itself. The preload's hooks do not see these
 * either. */
bool is_runtimes_own(const struct image *image, const struct resource *resource);
