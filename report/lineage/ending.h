/* How a process ended, from its own ledger, its parent's and the launcher's. */
#pragma once

#include "lineage/process.h"

/* Fills in each process's `ending`. */
void endings_find(struct lineage *lineage);
/* A clause such as "died of SIGSEGV at address 0x0". */
const char *ending_text(const struct process *process);
