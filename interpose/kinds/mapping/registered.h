/* The memory that fabric objects have registered, to notice when the program unmaps it. */
#pragma once

#include "record/handle.h"

enum {
    LT_SMALLEST_MAPPED_BLOCK = 64 * 1024 /* allocators keep the pages of smaller ones */
};

/* These need lt_lock(). */
void lt_registered_add(struct lt_range range, const struct lt_handle_record *record, uint64_t epoch);
void lt_registered_remove(struct lt_range range, const struct lt_handle_record *record);
/* Spares what was registered after `epoch`, as kinds/mapping/mappings.h explains. */
void lt_registered_unmapped(struct lt_range range, uint64_t epoch, const char *call);
void lt_registered_after_fork(void);

void lt_registered_check_block(struct lt_range block, const char *call);

/* Call inside the guard, after the allocator has taken a block back. */
static inline void lt_registered_freed(uintptr_t address, size_t size, const char *call)
{
    if (size >= LT_SMALLEST_MAPPED_BLOCK)
        lt_registered_check_block((struct lt_range){address, address + size}, call);
}
