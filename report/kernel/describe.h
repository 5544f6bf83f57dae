/* Says what a resource is, in the words that the preload uses, and whose it is. */
#pragma once

#include "kernel/tree.h"

/* Valid until the next call. */
const char *event_path(const struct event *event);
void resource_set_detail(struct resource *resource, const char *text);
void resource_describe_fd(struct resource *resource, const struct event *event);
void resource_describe_address(struct resource *resource, const struct event *event);

const char *syscall_name(int number);
bool syscall_replaces_fd(int call);

/* Whether the C library, its loader or Go's runtime keeps it for itself. The preload's hooks do not see these
 * either. */
bool resource_is_runtimes(const struct image *image, const struct resource *resource);
