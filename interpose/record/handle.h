/* What descriptors, mappings and fabric objects have in common: a record in the ledger, and a place on their
 * scope's list. Everything here needs lt_lock(). */
#pragma once

#include "core/text.h"
#include "record/scope.h"

struct lt_handle {
    struct lt_handle_record *record; /* NULL for none */
    struct lt_scope *scope;          /* NULL once the scope has ended */
    struct lt_handle *prev, *next;
};

/* How an acquisition came about. Both are zero for one that no hook saw. */
struct lt_origin {
    const char *call;
    lt_ref stack;
};

/* Fills in a record for the current thread and scope. The caller adds to it, then publishes it. */
struct lt_handle_record *lt_handle_begin(struct lt_handle *handle, enum lt_kind kind, uint64_t id,
                                         struct lt_origin origin);
struct lt_handle_record *lt_handle_begin_in(struct lt_scope *scope, struct lt_handle *handle,
                                            enum lt_kind kind, uint64_t id, struct lt_origin origin);
/* The same, for another piece of the resource that `model` records. */
struct lt_handle_record *lt_handle_begin_piece(struct lt_handle *handle,
                                               const struct lt_handle_record *model);
void lt_handle_publish(struct lt_handle *handle);
/* Replaces a record's description, and returns the text so that more can be added. */
#define LT_DESCRIBE(record, ...) lt_format((record)->detail, sizeof(record)->detail, __VA_ARGS__)
/* The same for one that is only a path. */
void lt_handle_describe_path(struct lt_handle_record *record, const char *path);

/* `call` is NULL if the resource vanished without a hook seeing it. */
void lt_handle_release(struct lt_handle *handle, const char *call);
/* Drops a record that turned out to be wrong, or that another has taken over. */
void lt_handle_discard(struct lt_handle *handle);
/* Adds an event, and keeps the records that it names for good. `other` may be NULL. */
void lt_handle_event(enum lt_event_type type, struct lt_handle_record *subject,
                     struct lt_handle_record *other, struct lt_moment moment, int error);
/* Marks a handle as having outlived its scope. */
void lt_handle_outlive(struct lt_handle *handle);

/* Now, in this thread and scope. With a `call`, it has a stack. */
struct lt_moment lt_moment_now(const char *call);
uint64_t lt_last_serial(void);

void lt_handles_after_fork(void);
