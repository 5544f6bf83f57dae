/* Releasing fabric objects, in two halves around the real call. Everything here runs inside lt_enter(), and
 * needs lt_lock(). */
#pragma once

#include "kinds/object/objects.h"

struct lt_release {
    enum lt_kind kind;
    bool any_kind;   /* of that family */
    bool by_library; /* which also releases objects that it made without a hook seeing it */
    const char *call;
    /* lt_release_begin() fills in the rest. */
    struct lt_alias *alias; /* NULL if it is no live object, or an outer call is releasing it */
    struct lt_moment moment;
    struct lt_misuse_record *suspicion;
    bool misused;
};

void lt_release_begin(struct lt_release *release, uintptr_t address);
/* `error` is zero unless the call was refused. */
void lt_release_end(struct lt_release *release, int error);
/* Instead of that, for a call that only began the release. It is over once `request` is released, or
 * `is_gone` says so of the object, which has `context`. */
void lt_release_defer(struct lt_release *release, struct lt_object *request,
                      bool (*is_gone)(const struct lt_object *), uintptr_t context);

/* For an object that a call has released without naming it, unless it is newer than the call's `snapshot`. */
void lt_release_implied(struct lt_object *object, struct lt_snapshot snapshot, struct lt_moment moment);
/* The same for a group's members, such as the streams of a CUDA context. They were allowed to wait for this,
 * so none is late. */
void lt_release_group(uint64_t group, struct lt_snapshot snapshot, struct lt_moment moment);

/* For an object with LT_COUNTING. Returns how many of `count` it did not have. */
uint64_t lt_release_count(uintptr_t address, uint64_t count, const char *call);
