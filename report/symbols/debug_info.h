/* DWARF, indexed one compilation unit at a time as addresses call for it. libdw's own lookups search the
 * whole unit for each address, and miss the units of clang, which writes no .debug_aranges. */
#pragma once

#include <elfutils/libdw.h>

#include "base/list.h"

struct debug_info *debug_info_open(Dwarf *dwarf);

/* The out-of-line function that has the address, or NULL. */
Dwarf_Die *debug_function_at(struct debug_info *info, uint64_t address);
/* Adds a frame for each function at the address, inlined ones first. Sets `function`, `file` and `page_line`.
 */
void debug_frames_at(struct debug_info *info, uint64_t address, struct list *frames);

/* The mangled name if there is one, else the bare one; or NULL. */
const char *debug_symbol(Dwarf_Die *function);
