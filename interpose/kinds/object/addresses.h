/* Maps the addresses by which a program knows fabric objects to the objects. An alias ties one address to one
 * object. An fi_info list has an alias for each of its nodes, and an address that a library gives out twice
 * has two. Everything here needs lt_lock(). */
#pragma once

#include "core/pool.h"
#include "format/format.h"

struct lt_alias {
    struct lt_address *entry;
    struct lt_object *object;
    uint32_t releaser; /* the thread that is releasing it; the address may be reused before that returns */
    struct lt_alias *older;
};

/* An address is remembered for a while after its last alias has gone, to recognise a second release. */
struct lt_address {
    uintptr_t address;
    struct lt_alias *aliases;      /* the newest first */
    struct lt_handle_record *past; /* a copy of the last one released, or NULL */
    uint64_t unmatched_at;         /* when a release last found no alias here */

    unsigned generation;
    struct lt_address *prev, *next;
    UT_hash_handle hh;
};

struct lt_address *lt_address_find(uintptr_t address);
/* Makes it if need be. NULL if recording has stopped. */
struct lt_address *lt_address_add(uintptr_t address);
/* Whether the address was known before a fork, and nothing has been created there since. */
bool lt_address_inherited(uintptr_t address);
/* `record` may be NULL. */
void lt_address_remember(struct lt_address *entry, const struct lt_handle_record *record);

/* The newest alias that nobody is releasing, or NULL. `entry` may be NULL. */
struct lt_alias *lt_alias_live(const struct lt_address *entry);
struct lt_alias *lt_alias_add(struct lt_address *entry, struct lt_object *object);
void lt_alias_remove(struct lt_alias *alias);

void lt_addresses_after_fork(void);
