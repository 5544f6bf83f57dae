/* Stops the other threads for the exit scan, without ptrace. */
#pragma once

#include <ucontext.h>

#include "os/os.h"

struct lt_stopped {
    int id;
    atomic_uint state;
    atomic_bool queued, heard; /* a signal is on its way to it; one has reached our handler */
    /* What it gave, if it stopped. One that sleeps with the signal blocked gives only `sp`. */
    uintptr_t sp, thread_pointer;
    const ucontext_t *context;
    struct lt_range stack;
    struct lt_stopped *next;
};

/* Call inside lt_enter(), without locks. No thread stops inside lt_enter(). Returns false if some thread may
 * still be running; lt_resume_others() must follow either way. */
bool lt_stop_others(void);
const struct lt_stopped *lt_stopped_threads(void);
void lt_resume_others(void);
