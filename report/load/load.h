/* Finds and reads dumps. A file that cannot be read makes the result unjudged, and the rest is still
 * returned. */
#pragma once

#include "model/result.h"

/* `paths` are dumps and directories of dumps. With a `prefix`, only files so named are read from those. */
struct list dumps_load(const struct list *paths, const char *prefix, struct result *result);
