/* Walks the table of trackers. record/tracker.h says what each step is for. */
#pragma once

#include "record/tracker.h"

/* The table from main.c, ended by NULL. It is empty in a process that never began to record. */
extern const struct lt_tracker *const *lt_trackers;

#define LT_EACH_TRACKER(step, ...)                                                                           \
    for (const struct lt_tracker *const *row_ = lt_trackers; *row_; row_++)                                  \
    (*row_)->step ? (*row_)->step(__VA_ARGS__) : (void)0

/* Runs inside the guard, and returns with lt_lock() held. */
void lt_trackers_reconcile_and_lock(void);
/* The same, when the process is about to exit or exec. */
void lt_trackers_finish_and_lock(void);
