/* Finds descriptors that are closed twice, used after their close, or closed directly while a holder such as
 * a FILE or an ibv_context still has them. */
#pragma once

#include "record/handle.h"

enum lt_closer {
    LT_DIRECTLY,
    LT_BY_HOLDER,
};

/* For hooks, outside the guard: */

/* Follows runs of neighbouring numbers, to recognise a loop that closes them all. Keeps errno. */
void lt_bad_close_count_run(int fd, const void *caller);
/* Takes the result of closing a number that was not known to be open, and returns it. */
int lt_bad_close_returned(int fd, const char *call, int result);
void lt_bad_close_used(int fd, const char *call);

/* Takes the result of a call on the descriptor, and returns it. */
static inline long lt_fd_used(int fd, const char *call, long result)
{
    if (LT_UNLIKELY(result == -1) && errno == EBADF)
        lt_bad_close_used(fd, call);
    return result;
}

/* For the descriptor table, with lt_lock(): */

/* `holder` is a constant such as "a FILE". */
void lt_bad_close_set_holder(int fd, const char *holder);
/* `record` is NULL if the number is not ours. */
void lt_bad_close_check_holder(int fd, struct lt_handle_record *record, const char *call,
                               enum lt_closer closer);
void lt_bad_close_remember(const struct lt_handle_record *record);
void lt_bad_close_reopened(int fd);
void lt_bad_close_after_fork(void);
