/* The descriptor table. The first group is for hooks, and does its own lt_enter(). */
#pragma once

#include "kinds/fd/bad_close.h"
#include "record/tracker.h"

/* Called outside the guard with each path that is opened. main.c sets it. */
extern void (*lt_fd_on_open)(const char *path);

/* Each returns `fd`, and records nothing if it is negative. `target` may be NULL. */
int lt_fd_opened(int fd, const char *call, const char *target);
/* `replaces` says that the call closes whatever had the number, as dup2 does. */
int lt_fd_opened_at(int fd, struct lt_origin origin, const char *target, bool replaces);
int lt_fd_duplicated(int fd, const char *call, int original, bool replaces);
/* Returns `status`, and records both ends if it is zero. */
int lt_fd_pair_opened(int status, const int fds[2], const char *call, const char *target);

/* Records a shortage, if errno says that there is one. All of these but lt_fd_opened_at() do so themselves.
 */
void lt_fd_failed(const char *call);

/* Call before the real release, after which another thread may get the same number. Returns true if the
 * number was not known to be open; lt_bad_close_returned() must then follow. */
bool lt_fd_closing(int fd, const char *call, enum lt_closer closer);
/* For a release that may be refused: call after it, with lt_fd_epoch() from before it. */
void lt_fd_range_closed(unsigned first, unsigned last, uint64_t epoch, const char *call);
uint64_t lt_fd_epoch(void);

/* The rest run inside lt_enter(). */

/* Says that only `holder`, such as "a FILE", may close it now. With the `stack` that acquired the holder, it
 * also becomes inner to that. */
void lt_fd_set_holder(int fd, const char *holder, lt_ref stack);
/* Where a descriptor was acquired, or zero. */
lt_ref lt_fd_stack(int fd);
/* The serial of a descriptor's record, or zero. Needs lt_lock(). */
uint64_t lt_fd_serial(int fd);
/* An io_uring comes from a raw system call, so mapping it is the first that is seen of it. Returns its
 * record, which if new gets that `stack`; or NULL if it is not this process's. Needs lt_lock(). */
const struct lt_handle_record *lt_fd_ring_mapped(int fd, lt_ref stack, void (*on_close)(uint64_t serial));
/* Compares the table with the kernel's. Call without lt_lock(): it may sleep. */
void lt_fds_reconcile(void);

extern const struct lt_tracker lt_fd_tracker;
