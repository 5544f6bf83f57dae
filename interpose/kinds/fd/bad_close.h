/* Finds descriptors that are closed twice, or behind their holder's back. */
#pragma once

#include "record/handle.h"

enum lt_closer {
    LT_DIRECTLY,
    LT_BY_HOLDER,
};

/* For hooks, outside the guard: */

/* Follows runs of neighbouring numbers, to recognise a loop that closes them all. Keeps errno. */
void lt_closing_count(int fd, const void *caller);
/* Takes the result of closing a number that was not known to be open, and returns it. */
int lt_closing_returned(int fd, const char *call, int result);

/* For the descriptor table, with lt_lock(): */

/* `holder` is a constant such as "a FILE". */
void lt_closing_set_holder(int fd, const char *holder);
/* `record` is NULL if the number is not ours. */
void lt_closing_check_owner(int fd, struct lt_handle_record *record, const char *call, enum lt_closer closer);
void lt_closing_remember(const struct lt_handle_record *record);
void lt_closing_reopened(int fd);
void lt_closing_after_fork(void);
