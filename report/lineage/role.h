/* What each process is to the run, going by what it ran and not by its place in the tree. */
#pragma once

#include "lineage/process.h"

/* Sets `runs_project` and `runs_scripts`. */
void process_find_code(struct process *process);
/* Whether what the process starts is started for the user, as by timeout, make or a shell, and not by a test.
 */
bool process_only_launches(const struct process *process);
/* Makes the project's programs that only launchers stand above into test processes. Needs the endings.
 * With `trusts_launchers`, which keeps a baseline of version 1 passing, a launcher's exit status alone
 * answers for a program that died, and for a static one beside others that were watched. */
void roles_find_commands(struct lineage *lineage, bool trusts_launchers);
