/* `run --wrapper` stands between a build system's test runner and one of its tests. */
#pragma once

#include "system/launch.h"

/* LEAKTRAIL_TEST, or else the command's words without their directories, which differ between checkouts. */
const char *wrapper_test_name(char **command);
/* A runner may match the test's output against a pattern, so a clean run adds nothing to it. */
bool wrapper_prints(const struct result *result);
/* Dies as the command did, or returns the exit status. */
int wrapper_end(const struct launch *run, const struct result *result);
