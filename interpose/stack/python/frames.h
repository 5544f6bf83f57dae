/* CPython, where the program is one: its frames, and loading the test-runner adapter into it.
 * Nothing here needs Python's headers or library at build time. */
#pragma once

#include "format/format.h"
#include "os/image.h"

/* Called for each object that is loaded, and after any is unloaded. */
void lt_python_notice(const struct link_map *map);
void lt_python_check_still_loaded(void);
bool lt_python_is_loaded(void);
bool lt_python_is_interpreter(const struct link_map *map);
/* One of the interpreter's symbols, or NULL. */
void *lt_python_symbol(const char *name);

struct lt_python_cursor {
    const char *frame;  /* NULL at the end */
    uintptr_t position; /* an address in the native frame that is running it */
};

/* Finds no frame if this thread is not in Python, or the version's layout is unknown. */
void lt_python_first_frame(struct lt_python_cursor *cursor);
/* Stores the current frame in the ledger, and moves to its caller. Needs lt_lock(). */
lt_ref lt_python_take_frame(struct lt_python_cursor *cursor);
/* Some address in the interpreter's code. */
uintptr_t lt_python_code_address(void);
void lt_python_frames_bind(void);
void lt_python_after_fork(void);

/* `is_scalar` says that the part is a string or a number, which points at most to the start of a buffer. */
typedef void lt_python_visitor(uintptr_t start, uintptr_t end, bool is_scalar);

void lt_python_arenas_bind(void);
/* If the readable range may be one of the interpreter's arenas, visits the parts in use and returns true. */
bool lt_python_visit_arena(struct lt_range range, lt_python_visitor *visit);
/* Whether readable memory that the interpreter mapped holds a thread's frames. Finalizing 3.11 and 3.12 drops
 * the only pointer to those of each daemon thread, which may still be using them. */
bool lt_python_is_frame_stack(struct lt_range range);

/* Called outside lt_enter() for each file that is opened. The import of a test runner brings in the adapter.
 */
void lt_python_opened(const char *path);
