/* Temporary files and directories, and those in /dev/shm. No removal is hooked: the creator looks whether
 * each is still there, and `leaktrail run` looks once more at the end. These do their own lt_enter(). */
#pragma once

#include "record/tracker.h"

/* Before a call that would create `path`: whether that would be a `file`. `is_exclusive` says that the call
 * fails if it exists. */
bool lt_file_would_count(int directory, const char *path, bool is_exclusive);
/* After a call that has created one. The first returns `fd`, and records nothing if that is negative. */
int lt_file_created(int fd, const char *call);
void lt_directory_created(int directory, const char *path, const char *call);

extern const struct lt_tracker lt_file_tracker;
