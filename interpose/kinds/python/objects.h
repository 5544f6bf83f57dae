/* Reads the head of a Python object, given only its block. */
#pragma once

#include "kinds/python/blocks.h"

struct lt_python_object {
    uintptr_t address; /* zero if the block holds no object */
    uintptr_t value;   /* for an int that could be an address; otherwise zero */
    lt_ref type;       /* its name */
    bool is_collected; /* the collector's two words come just before it */
    bool is_leaf;      /* it has no pointers to other objects */
    bool is_recycled;  /* its type has a free list, so its block may have been another object's first */
    bool is_exempt;    /* it is dead and waits on a free list, or is immortal, as an interned string may be */
};

/* Types come and go, so call this before each pass over the blocks. These need lt_lock() and the GIL. */
void lt_python_objects_begin(void);
struct lt_python_object lt_python_object_in(const struct lt_python_block *block);
int64_t lt_python_references_to(uintptr_t object);
