/* asyncio's tasks and concurrent.futures' executors, which the adapter reports. Each is known by its serial.
 * Everything here needs lt_lock(). */
#pragma once

#include "record/handle.h"
#include "record/tracker.h"

/* Returns zero if it is not recorded. */
uint64_t lt_python_handle_begin(struct lt_scope *scope, enum lt_kind kind, struct lt_origin origin);
/* NULL once it has been released. */
struct lt_handle_record *lt_python_handle(uint64_t serial);
void lt_python_handle_release(uint64_t serial, const char *call);

extern const struct lt_tracker lt_python_tracker;
