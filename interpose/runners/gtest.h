/* Follows GoogleTest by the calls with which it prints its progress, so that a stripped binary with its own
 * copy needs no rebuild. Text that is only printed or relayed never comes by those calls. */
#pragma once

#include "core/guard.h"

/* Set on the thread that runs the tests. No other thread's output is looked at. */
extern _Thread_local bool lt_runs_gtest;

/* These are called outside the guard, on that thread. */

/* RUN_ALL_TESTS() has begun. Returns true if --repeat has added iterations to it. */
bool lt_gtest_start(void);
/* Whether the next call needs the format's first two arguments, which are then strings. */
bool lt_gtest_wants_strings(const char *format);
/* Takes each format before it goes to standard output. Returns true if it opens a progress line. */
bool lt_gtest_prints(const char *format, const char *first, const char *second);
/* The program has called leaktrail.h. Each returns true if that only repeats a boundary that is known. */
bool lt_gtest_header_begins(const char *name);
bool lt_gtest_header_ends(void);
