#pragma once

#include "model/result.h"

/* Returns NULL, or what is wrong. `result` has the remarks from loading the dumps. It gains those from naming
 * their frames. */
const char *pack_write(const char *path, const struct list *dumps, struct result *result);
