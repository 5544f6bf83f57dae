/* Gives each program one dump. Where the preload has made it, the kernel's side fills in what no hook saw. */
#pragma once

#include "kernel/tree.h"
#include "system/journal.h"

/* Returns NULL, or what went wrong. */
const char *write_dumps(const struct tree *tree, const struct journal *journal, const char *directory);
