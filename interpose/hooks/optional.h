/* The hooked functions that are newer than glibc 2.28. Old headers do not declare them. */
#pragma once

#include <pthread.h>
#include <spawn.h>

#include "core/guard.h"

struct open_how;

/* NOLINTBEGIN(readability-redundant-declaration): new headers do */
LT_EXPORT int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                   const struct timespec *end);
LT_EXPORT int close_range(unsigned first, unsigned last, int flags);
LT_EXPORT void closefrom(int first);
LT_EXPORT int execveat(int directory, const char *path, char *const argv[], char *const envp[], int flags);
LT_EXPORT int pidfd_open(pid_t pid, unsigned flags);
LT_EXPORT int pidfd_getfd(int pidfd, int fd, unsigned flags);
LT_EXPORT int fsopen(const char *type, unsigned flags);
LT_EXPORT int fsmount(int fd, unsigned flags, unsigned attributes);
LT_EXPORT int fspick(int directory, const char *path, unsigned flags);
LT_EXPORT int open_tree(int directory, const char *path, unsigned flags);
LT_EXPORT __typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp;
LT_EXPORT int openat2(int directory, const char *path, const struct open_how *how, size_t size);
LT_EXPORT void free_sized(void *block, size_t size);
LT_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size);
/* NOLINTEND(readability-redundant-declaration) */

/* Takes back the hook for each of those that nothing else defines. A program that looks for one, by dlsym or
 * by a weak reference, then finds what it would without us. */
void lt_optional_hooks_start(void);
