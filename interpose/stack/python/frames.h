/* Reads the frames of CPython, where the program is one. This needs neither Python's headers nor its library
 * at build time. */
#pragma once

#include "core/libraries.h"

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
/* Call when the interpreter has come or gone. */
void lt_python_frames_bind(void);
void lt_python_after_fork(void);
