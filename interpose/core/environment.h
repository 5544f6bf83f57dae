/* Keeps a child watched when it is given an environment without our variables, as by `env -i` or tox.
 *
 * They are put back at the front, and followed by LEAKTRAIL_HIDDEN. The library in the child moves `environ`
 * past them, so the program sees only what it was given. An environment that has LEAKTRAIL_DIR or
 * LEAKTRAIL_RUN is left alone: `env -u LD_PRELOAD` is how one child is kept unwatched. */
#pragma once

#include "os/os.h"

/* At start-up, once the options have been read: notes our variables, and hides them if they were put back. */
void lt_environment_start(void);
/* The value that one of ours had then, or NULL. */
const char *lt_environment_value(const char *name);

/* The length of the array that the next one needs. A vfork child has only its stack to make that on. */
size_t lt_environment_room(char *const *environment);
/* Returns `environment`, or `room` filled with that and ours. */
char *const *lt_environment_watched(char *const *environment, char **room, size_t length);
/* For system() and popen(), which pass on `environ`. It changes only while there is no other thread. */
char **lt_environment_lend(void);
void lt_environment_take_back(char **own);
