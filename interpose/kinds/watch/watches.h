/* inotify's watches. These are for hooks, after a call that succeeded, and do their own lt_enter(). */
#pragma once

#include "record/tracker.h"

/* The kernel gives the same number again for a file that is watched already. */
void lt_watch_added(int fd, int number, const char *path);
void lt_watch_removed(int fd, int number);

extern const struct lt_tracker lt_watch_tracker;
