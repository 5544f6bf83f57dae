/* Mappings, as ranges. A release is recorded after the real call, and spares whatever has been recorded since
 * the `epoch` taken before it: another thread may have been given the same addresses. */
#pragma once

#include "kinds/mapping/tree.h"
#include "record/tracker.h"

/* For hooks; these do their own lt_enter_memory(). */
uint64_t lt_mapping_epoch(void);
void lt_mapped(void *address, size_t size, int flags, int fd, const char *call);
void lt_unmapped(void *address, size_t size, uint64_t epoch, const char *call);
/* The same for a System V segment. */
void lt_segment_attached(void *address, int segment, bool replaces);
void lt_segment_detached(const void *address, uint64_t epoch);
/* With `old_size` zero, the old range stays mapped. */
void lt_remapped(void *old_address, size_t old_size, void *address, size_t size, uint64_t epoch);

/* The epoch for a new registration, so that an munmap which is already under way spares it. Needs lt_lock().
 */
uint64_t lt_mapping_next_epoch(void);

extern const struct lt_tracker lt_mapping_tracker;
