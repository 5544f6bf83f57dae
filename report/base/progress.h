/* A line on standard error, if that is a terminal, once the work has taken a second. */
#pragma once

#include <stddef.h>

/* `total` may be zero if it is not known. */
void progress_show(const char *activity, size_t done, size_t total);
/* Call before printing anything else. */
void progress_clear(void);
