/* Under --repeat, GoogleTest is told to run its whole suite several times. The added iterations are kept out
 * of its output, its report file and its exit status. These are called on its thread, outside the guard. */
#pragma once

#include "core/guard.h"

/* What getenv() is to answer for GoogleTest's variable, which the user has not set; or NULL. */
const char *lt_gtest_repeat_value(void);
/* RUN_ALL_TESTS() has begun. Returns whether the repeats are ours, and not the user's own. */
bool lt_gtest_repeat_start(bool has_own_option);
void lt_gtest_iteration_begins(void);
bool lt_gtest_iteration_is_added(void);
void lt_gtest_note_failure(void);

/* Takes each piece of standard output, after the lines have been followed. Returns true if it is not to be
 * printed. */
bool lt_gtest_hides(const char *format, bool opens_line);
/* Whether the file is the report that the first iteration has written. */
bool lt_gtest_hides_file(const char *path, const char *mode);
/* The tests of an iteration have ended, or with false its summary has begun. */
void lt_gtest_set_reporting(bool is_reporting);
/* Whether a failing exit status is owed to the added iterations alone. */
bool lt_gtest_failed_only_when_repeated(void);
