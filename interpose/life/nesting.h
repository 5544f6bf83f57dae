/* A runner that a test starts is part of that test, and must not repeat its own. The environment cannot tell
 * it so without the program seeing the change. So a process that has begun tests leaves a file in the dump
 * directory, and a new process looks for one of each ancestor's. These need lt_lock(). */
#pragma once

/* Turns --repeat off if an ancestor has begun tests. */
void lt_nesting_start(void);
void lt_nesting_tests_begin(void);
void lt_nesting_end(void);
