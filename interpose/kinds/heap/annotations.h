/* What a program has told LeakSanitizer that it keeps on purpose. The functions run inside the guard. */
#pragma once

#include "record/tracker.h"

/* Makes the block that the address lies in a root of the scan, until it is freed. */
void lt_block_ignore(uintptr_t address);
bool lt_site_is_ignored(uint32_t site);

/* These need lt_lock(). */
void lt_root_region_add(struct lt_range range);
void lt_root_region_remove(struct lt_range range);

extern const struct lt_tracker lt_annotation_tracker;
