/* Wrong releases. Each is in the ledger before the real call is made, so it survives the crash that may
 * follow. Everything here runs inside the guard, and takes the lock itself. */
#pragma once

#include "record/handle.h"

/* A draft for a release that happens now, in `call`. `resource` may be NULL. */
struct lt_misuse_record lt_misuse_draft(enum lt_misuse_type type, enum lt_kind kind, uint64_t id,
                                        const struct lt_handle_record *resource, const char *call);

/* Records it, or counts it in an earlier record with the same stacks. Returns that record, or NULL inside a
 * call that is itself a mistake. */
struct lt_misuse_record *lt_misuse_confirm(const struct lt_misuse_record *draft);

/* Records it for the length of the real call. lt_misuse_settle() must follow, unless this gives NULL. */
struct lt_misuse_record *lt_misuse_suspect(const struct lt_misuse_record *draft);
/* Confirms it if the call gave an error, and otherwise dismisses it. */
void lt_misuse_settle(struct lt_misuse_record *suspicion, int error);

void lt_misuse_after_fork(void);
