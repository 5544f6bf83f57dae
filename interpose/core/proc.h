/* What /proc says of a thread or a process. */
#pragma once

#include "os/os.h"

struct lt_task_status {
    char state;     /* as ps shows it */
    uint64_t flags; /* the kernel's PF_ flags */
    uint64_t ticks; /* of 10 ms on a processor */
};

/* Reads a file of a process, which is this one if `pid` is zero, or with `thread` of one of its threads. Both
 * return 0 or an errno. */
int lt_proc_read(int32_t pid, uint32_t thread, const char *name, char *text, size_t size);
int lt_proc_status(int32_t pid, uint32_t thread, struct lt_task_status *status);
/* The number that follows `label` in the text, or zero. With "" it is the text's first. */
uint64_t lt_number_after(const char *text, const char *label, unsigned base);
