/* Reads the frames of CPython, where the program is one. This needs neither Python's headers nor its library
 * at build time. */
#pragma once

#include "core/libraries.h"
#include "stack/python/layout.h"

struct lt_python_cursor {
    const char *frame;  /* NULL at the end */
    uintptr_t position; /* an address in the native frame that is running it */
    bool trusts_hash;   /* a frame that hashes like an earlier one is taken for it, and not read */
};

/* Finds no frame if this thread is not in Python, or the version's layout is unknown. */
void lt_python_first_frame(struct lt_python_cursor *cursor);
/* Stores the current frame in the ledger, and moves to its caller. Needs lt_lock(). */
lt_ref lt_python_take_frame(struct lt_python_cursor *cursor);
/* For a frame that is no longer running. Needs lt_lock(). */
lt_ref lt_python_store_frame(struct lt_python_frame_record record);
/* A hash of where this thread's innermost frames are, or zero if it has none. It takes no lock. `evaluator`
 * gets an address in the native frame that runs the first, or else the highest address. */
uint64_t lt_python_hash_frames(uintptr_t *evaluator);
/* Call before memory is unmapped: a finalizing interpreter unmaps frames that other threads may be hashing.
 */
void lt_python_wait_for_readers(void);
/* NULL if the interpreter's version is unknown. */
const struct lt_python_layout *lt_python_layout(void);
/* Some address in the interpreter's code. */
uintptr_t lt_python_code_address(void);
/* Call when the interpreter has come or gone. */
void lt_python_frames_bind(void);
void lt_python_after_fork(void);
