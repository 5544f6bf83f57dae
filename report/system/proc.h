/* What /proc says about other processes. */
#pragma once

#include "base/list.h"

/* Our descendants that have not ended, leaving out `spared` and theirs. */
struct list proc_descendants(const struct list *spared);
/* The others in our process group that were started with this NAME=VALUE. */
struct list proc_group_members(const char *variable);
/* A `struct lt_waiting_record` for each thread. */
struct list proc_threads(int pid);
/* Asks each thread to record its stack and stop, and waits a moment for them. */
void proc_ask_for_stacks(const struct list *threads);

/* Gives a path to the ledger that the process has mapped, or returns why there is none. */
const char *proc_find_ledger(int pid, const char **path);
