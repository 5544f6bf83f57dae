/* Stores stacks in the ledger as a tree, in which each shares its outer frames with an earlier one. */
#pragma once

#include "core/guard.h"

/* Zero if recording has stopped. Needs lt_lock(). */
lt_ref lt_tree_add(const uint64_t *frames, unsigned count);
/* Counts from the innermost. `at` must be less than lt_frame_count(). */
uint64_t lt_frame_at(const struct lt_stack_record *stack, size_t at);
/* `frames` must have room for LT_MAX_DEEP_FRAMES. Returns their number. */
size_t lt_frames_of(const struct lt_stack_record *stack, uint64_t *frames);

void lt_tree_after_fork(void);
