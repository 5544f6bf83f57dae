/* Which pages the exit scan can read. /proc/self/maps does not show guard pages, protection keys, poisoned
 * pages, or the part of a file mapping beyond the file's end. */
#pragma once

#include "os/os.h"

/* Asks the kernel once for each page, so memory must not change between calls. */
bool lt_page_is_readable(uintptr_t address);
bool lt_pages_are_readable(struct lt_range range);
