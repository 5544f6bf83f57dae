/* What the scan knows about the memory of CPython's own allocator. */
#pragma once

#include "core/libraries.h"

/* `is_scalar` says that the part is a string or a number, which points at most to the start of a buffer. */
typedef void lt_python_visitor(uintptr_t start, uintptr_t end, bool is_scalar);

void lt_python_arenas_bind(void);
/* If the readable range may be one of the interpreter's arenas, visits the parts in use and returns true. */
bool lt_python_visit_arena(struct lt_range range, lt_python_visitor *visit);
/* Whether readable memory that the interpreter mapped holds a thread's frames. Finalizing 3.11 and 3.12 drops
 * the only pointer to those of each daemon thread, which may still be using them. */
bool lt_python_is_frame_stack(struct lt_range range);
