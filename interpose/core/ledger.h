/* The process's ledger file, mapped in chunks that never move. Changes need lt_lock(). */
#pragma once

#include "core/trouble.h"

/* How many records of each type lt_ledger_append() has been given. */
extern uint64_t lt_ledger_counts[LT_RECORD_TYPES];

/* Starts a new ledger, in a forked child too. Returns false if nothing can be recorded. */
bool lt_ledger_create(uint32_t flags, int32_t parent_pid);
/* In a forked child that will not record: lets interrupted code go on writing, to no effect. */
void lt_ledger_disown(void);

/* Copies a record, whose head is filled in here, to the end of the ledger. Returns its place, and through
 * `ref` its reference. If there is no room, recording stops and the place is a scratch area. */
void *lt_ledger_append(enum lt_record_type type, const void *record, size_t size, lt_ref *ref);
/* The same for a record that is a head and an array. */
lt_ref lt_ledger_append_array(enum lt_record_type type, const void *items, size_t size);

/* Equal strings are stored once. These take the lock themselves. */
lt_ref lt_ledger_string(const char *text);
/* Faster, for a string constant. */
lt_ref lt_ledger_constant(const char *text);
/* Whether lt_ledger_constant() has been given this text, and so will take no lock. */
bool lt_ledger_knows(const char *text);

/* The record that a reference stands for, or NULL. */
const void *lt_ledger_at(lt_ref ref);
/* The text of a string record, or NULL. */
const char *lt_ledger_text(lt_ref ref);

/* Passes each record to `visit`. Returns false if the program has overwritten one. */
bool lt_ledger_visit(void (*visit)(const struct lt_record *, void *), void *context);

/* Ends recording. With `quiet`, no other thread can be writing, and the ledger gets a checksum. */
void lt_ledger_seal(enum lt_end end, int status, bool quiet);
