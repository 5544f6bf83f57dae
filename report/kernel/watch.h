/* `run --bpf`: follows the descriptors and mappings of the command's process tree from the kernel's side.
 * absent.c takes the place of this directory in a build without libbpf. */
#pragma once

#include "kernel/run.h"

enum {
    WATCH_PERIOD_MS = 4 /* how often to collect */
};

struct watch;

bool bpf_is_built_in(void);

/* Watches the next child of this process. On failure, returns NULL and notes the trouble. */
struct watch *watch_begin(const struct watched_run *run);
/* Takes in waiting events, and returns true if it has left some. Does nothing for NULL. */
bool watch_collect(struct watch *watch);
/* Writes and completes the dumps and notes any trouble. Does nothing for NULL. */
void watch_end(struct watch *watch, const struct watched_run *run);
