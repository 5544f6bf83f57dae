/* How a process ended, from its own ledger, its parent's and the launcher's. */
#pragma once

#include "judge/lineage.h"

/* Fills in each process's `ending`. */
void find_endings(const struct lineage *lineage, const struct list *dumps);

/* Whether it had no chance to release what it held. */
bool was_cut_short(const struct process *process);
/* A clause such as "died of SIGSEGV at address 0x0". */
const char *ending_text(const struct process *process);
/* The scope that it was in at the end, or zero. */
lt_ref last_scope(const struct process *process);
