/* Mappings, as ranges. A release is recorded after the real call, and spares whatever has been recorded since
 * the `epoch` taken before it: another thread may have been given the same addresses. */
#pragma once

#include "record/handle.h"

struct lt_mapping {
    struct lt_handle handle; /* has no record if this process does not answer for it */
    struct lt_range range;
    uint64_t epoch;
    uint64_t reservation; /* shared by the pieces of one mapping, and what was mapped over parts of it */
    uint64_t ring;        /* the serial of the io_uring's descriptor that it is inner to, or zero */
    bool anonymous;
    bool by_interpreter; /* private memory that Python's own code asked for */
    struct lt_mapping *left, *right;
};

/* For hooks; these do their own lt_enter_memory(). */
uint64_t lt_mapping_epoch(void);
void lt_mapped(void *address, size_t size, int flags, int fd, const char *call);
void lt_unmapped(void *address, size_t size, uint64_t epoch, const char *call);
/* With `old_size` zero, the old range stays mapped. */
void lt_remapped(void *old_address, size_t old_size, void *address, size_t size, uint64_t epoch);

/* The rest need lt_lock(). */

/* For something else that an unmapping which is already under way must spare. */
uint64_t lt_mapping_next_epoch(void);
/* The first mapping that ends after the address, or NULL. */
struct lt_mapping *lt_mapping_from(uintptr_t address);
/* Forgets what was unmapped behind the hooks' back: among the scope's mappings, or with NULL among all. */
void lt_mappings_reconcile(const struct lt_scope *scope);
/* The mappings of an io_uring are inner to its descriptor, until that is closed. */
void lt_mappings_leave_ring(uint64_t serial);
void lt_mappings_after_fork(void);
