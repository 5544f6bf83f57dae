/* Tests and fixtures. A scope is open from its beginning to its end, and *entered* while acquisitions are
 * charged to it: a fixture is entered only during its set-up and its teardown. */
#pragma once

#include "core/guard.h"
#include "record/series.h"

struct lt_handle;

struct lt_scope {
    uint64_t id; /* never reused, so that one from before a fork matches nothing */
    lt_ref ref;
    struct lt_scope_record *record;
    uint32_t entered_by;   /* a thread, or zero */
    struct lt_usage usage; /* when it began */
    struct lt_handle *handles;
    struct lt_series *series; /* or NULL */
    struct lt_tally_record *tallies[LT_KIND_COUNT];
    struct lt_scope *prev, *next;
};

extern atomic_uint lt_scope_version;

/* The scope that this thread's acquisitions belong to. Outside all scopes it is one whose `ref` is zero.
 * Needs lt_lock(). */
struct lt_scope *lt_scope_current(void);
/* The open scope with this reference, or NULL. Needs lt_lock(). */
struct lt_scope *lt_scope_by_ref(lt_ref ref);
void lt_scope_refresh(void);

/* The current scope's reference, without the lock in the common case. */
static inline lt_ref lt_scope_ref(void)
{
    if (lt_self.scope_version != atomic_load_explicit(&lt_scope_version, memory_order_relaxed))
        lt_scope_refresh();
    return lt_self.scope;
}

/* These need lt_lock(). */
struct lt_scope *lt_scope_begin(const char *name, enum lt_scope_type type);
struct lt_scope *lt_scope_by_id(uint64_t id);
/* This thread's innermost test, else the process's, else NULL. */
struct lt_scope *lt_scope_innermost_test(void);
void lt_scope_set_entered(struct lt_scope *scope, bool entered);
void lt_scope_end(struct lt_scope *scope, enum lt_outcome outcome);
void lt_scope_count(struct lt_scope *scope, enum lt_kind kind);

void lt_scopes_after_fork(void);
