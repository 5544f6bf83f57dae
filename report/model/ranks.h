/* A set of MPI ranks is a list of their numbers, in order. */
#pragma once

#include "base/list.h"

/* Does nothing for LT_NO_RANK. */
void ranks_add(struct list *ranks, int32_t rank);
/* "0-3, 7" */
const char *ranks_ranges(const struct list *ranks);
/* "rank 2" or "ranks 0-3, 7"; NULL if there are none. */
const char *ranks_text(const struct list *ranks);
