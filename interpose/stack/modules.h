/* The modules that stacks refer to. One enters the ledger when a frame first lies in it. */
#pragma once

#include "os/image.h"

/* The tag for frames at this address: a module's number, LT_FRAME_HOOK for our own code, or zero. */
unsigned lt_module_tag(uintptr_t address);

/* Forgets the modules that have been unloaded, and any that `loaded` has replaced. Returns true if there
 * were any. `loaded` may be NULL. */
bool lt_modules_prune(const struct link_map *loaded);

void lt_modules_after_fork(void);
