/* Gives each program one dump. Where the preload has made it, the kernel's side fills in what no hook saw. */
#pragma once

#include "kernel/run.h"
#include "kernel/tree.h"

/* Returns NULL, or what went wrong. */
const char *tree_write_dumps(const struct tree *tree, const struct watched_run *run);
