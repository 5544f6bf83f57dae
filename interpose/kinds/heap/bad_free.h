/* A free or realloc of a pointer that is not a live block. */
#pragma once

#include "record/misuse.h"

/* Records a misuse if it is certain. Otherwise returns a suspicion, or NULL. Runs inside the guard. */
struct lt_misuse_record *lt_bad_free_check(const void *pointer, const char *call);
/* Notes a block that was allocated while nothing could be recorded. Safe anywhere. */
void lt_bad_free_allow(const void *block);
