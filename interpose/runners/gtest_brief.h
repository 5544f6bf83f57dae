/* With --gtest_brief, GoogleTest does not print the lines that it is followed by. So the option is turned off
 * before GoogleTest reads it, and the full printer's output is cut down to what the brief one prints. */
#pragma once

#include "core/guard.h"

#define LT_GTEST_COLOUR "\033[0;3%sm"

/* GoogleTest is asking for its variable, which has this value. Returns what getenv() is to answer. */
const char *lt_gtest_brief_take_over(const char *value);
bool lt_gtest_is_brief(void);
/* Takes each piece of standard output. Returns the format to print in its place, or NULL for nothing. A
 * colour is held back until it is known whether its line is wanted, and then given through `colour`. */
const char *lt_gtest_brief_format(const char *format, const char **colour, const void *caller);
