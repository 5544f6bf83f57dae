/* Follows what the dynamic loader loads and unloads. These run inside lt_enter(). */
#pragma once

#include "format/format.h"

/* Takes in the objects that are already loaded. */
void lt_loader_start(void);
/* Notes any watched library that was loaded unseen. Call with the other threads stopped. */
void lt_loader_check(void);

void lt_loader_blind_spot(enum lt_blind_spot_reason reason, enum lt_family family, const char *path);
/* Whether a library of the family has been loaded. */
bool lt_loader_has(enum lt_family family);
/* Whether the address lies in our own code, or in a library that we have hooked. */
bool lt_is_library_code(uintptr_t address);
