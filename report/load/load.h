/* Finds and reads dumps. What cannot be read becomes an obstacle, and the rest is still returned. */
#pragma once

#include "model/result.h"

/* `paths` are dumps and directories of dumps. With a `prefix`, only files so named are read from those. */
struct list load_dumps(const struct list *paths, const char *prefix, struct result *result);
