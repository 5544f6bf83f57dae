/* From the addresses that programs know fabric objects by, to the objects. A list has a name for each of its
 * nodes, and a handle that a library gives out twice has two. Everything here needs lt_lock(). */
#pragma once

#include "core/pool.h"
#include "format/format.h"

struct lt_name {
    struct lt_place *place;
    struct lt_object *object;
    uint32_t releaser; /* the thread that is releasing it; the address may be reused before that returns */
    struct lt_name *older;
};

/* An address. It is remembered for a while after its last name has gone. */
struct lt_place {
    uintptr_t address;
    struct lt_name *names;         /* the newest first */
    struct lt_handle_record *past; /* a copy of the last one released, or NULL */
    uint64_t unmatched_at;         /* when a release last found no name here */

    unsigned generation;
    struct lt_place *prev, *next;
    UT_hash_handle hh;
};

struct lt_place *lt_place_find(uintptr_t address);
/* Makes it if need be. NULL if recording has stopped. */
struct lt_place *lt_place_at(uintptr_t address);
/* Whether the address was known before a fork, and nothing has been created there since. */
bool lt_place_inherited(uintptr_t address);
/* `record` may be NULL. */
void lt_place_remember(struct lt_place *place, const struct lt_handle_record *record);

/* The newest name that nobody is releasing, or NULL. `place` may be NULL. */
struct lt_name *lt_name_live(const struct lt_place *place);
struct lt_name *lt_name_add(struct lt_place *place, struct lt_object *object);
void lt_name_remove(struct lt_name *name);

void lt_names_after_fork(void);
