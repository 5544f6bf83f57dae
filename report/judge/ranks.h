/* The ranks of parallel jobs. */
#pragma once

#include "judge/lineage.h"

/* Adds a rank to a list of texts in numerical order, unless it is there or is LT_NO_RANK. */
void add_rank(struct list *ranks, int32_t rank);

/* Whether the process is the first of its rank. */
bool begins_rank(const struct process *process);
/* mpirun and its helpers, wherever they are installed. */
bool launches_ranks(const struct process *process);
/* Lists as unwatched the ranks of each job that left no dump. */
void find_missing_ranks(const struct lineage *lineage, struct result *result);
