/* Fabric objects: their records, and who depends on whom. kinds/object/release.h ends them. Everything here
 * runs inside lt_enter() and needs lt_lock(), unless it says otherwise. */
#pragma once

#include "kinds/object/addresses.h"
#include "record/handle.h"
#include "record/tracker.h"

struct lt_link {
    struct lt_object *parent, *child;
    struct lt_link *prev, *next; /* among the parent's children */
    struct lt_link *further;     /* to the child's next parent */
};

struct lt_object {
    struct lt_handle handle;
    unsigned aliases;
    bool refused, orphaned;
    bool is_reference; /* see LT_REFERENCED */
    struct lt_link *parents, *children;
    struct lt_range registered;
    struct lt_object *request, *closes; /* a close that is under way links the two */
    /* Asked at each boundary, for an object that can go without a hook seeing it. */
    bool (*is_gone)(const struct lt_object *object);
    uintptr_t context;             /* for that function; or a pointer that we keep in the library's place */
    struct lt_object *prev, *next; /* among those that have a context */
    struct lt_object *earlier, *later; /* among all */
};

/* The state of the tables before a call that may create something. Needs no lock. */
struct lt_snapshot {
    uint64_t serial, unmatched;
};

struct lt_snapshot lt_objects_snapshot(void);

/* How many threads are in a call that may return an object with LT_MAY_COMPLETE_EARLY. */
extern atomic_int lt_submissions;
extern _Thread_local uintptr_t lt_submission_frame; /* of this thread's outermost one, or zero */

static inline void lt_submission_begin(uintptr_t frame)
{
    if (!lt_submission_frame) {
        lt_submission_frame = frame;
        lt_submissions++;
    }
}

/* The thread is in no call below this frame. So a submission that a callback left by longjmp or an exception
 * ends with the thread's next call from further out. */
static inline void lt_submission_left(uintptr_t frame)
{
    if (lt_submission_frame && frame >= lt_submission_frame) {
        lt_submission_frame = 0;
        lt_submissions--;
    }
}

enum lt_address_sharing {
    LT_UNIQUE,             /* an older object at the address must be gone */
    LT_SHARED,             /* the library may give the same handle out again, to be released again */
    LT_REFERENCED,         /* the same, and a release gives up the reference that it most likely stands for */
    LT_COUNTING,           /* the same, and one record counts them all, as for completion events */
    LT_MAY_COMPLETE_EARLY, /* a callback may have released it before the call that made it returns */
};

/* Returns the object, which lt_handle_publish() must then be given; or NULL if there is nothing to describe.
 * An object that a nested call has already recorded becomes this call's. */
struct lt_object *lt_object_begin(enum lt_kind kind, uintptr_t address, struct lt_origin origin,
                                  struct lt_snapshot snapshot, enum lt_address_sharing sharing);
/* For an object that is not recorded: what was at its address before says nothing about it. */
void lt_object_skip(uintptr_t address);
void lt_object_add_alias(struct lt_object *object, uintptr_t address);

/* NULL if there is none. */
struct lt_object *lt_object_find(const void *address);

/* Ignores a parent that is NULL. The first is the one that ownership trees show. */
void lt_object_link(struct lt_object *object, struct lt_object *parent);
void lt_object_add_parent(struct lt_object *object, const void *address);
/* A group is a parent that no record shows. Join it after the parents that should be shown. */
void lt_object_join(struct lt_object *object, uint64_t group);
/* The links to its members, oldest first. */
struct lt_link *lt_group_members(uint64_t group);
void lt_object_forget_parents(struct lt_object *object);
void lt_object_registers(struct lt_object *object, const void *start, size_t size);
/* The object is a plain heap block, so free() releases it too. */
void lt_object_is_block(struct lt_object *object);
/* We have given the library a pointer of ours in place of this one, so the scan must treat this one as a
 * root. */
void lt_object_keep_pointer(struct lt_object *object, const void *pointer);

/* Where the object was acquired, or zero. Takes the lock itself. */
lt_ref lt_object_stack(uintptr_t address);

/* For kinds/object/release.c: */

void lt_object_watch(struct lt_object *object, bool (*is_gone)(const struct lt_object *), uintptr_t context);
/* Ends an object that has no aliases left. Its record's `released` is set, unless it went unseen. */
void lt_object_end(struct lt_object *object);
/* Removes an alias, and returns true if it was the object's last. */
bool lt_object_drop_alias(struct lt_alias *alias);
uint64_t lt_objects_note_unmatched(void);

extern const struct lt_tracker lt_object_tracker;
