/* The reachability scan at exit: a conservative mark over heap blocks and anonymous mappings. */
#pragma once

#include "core/maps.h"
#include "record/tracker.h"

typedef void lt_root_marker(const struct lt_maps *maps);

/* Call with the other threads stopped and lt_lock() held. Writes its results into the ledger's records. */
bool lt_scan(lt_root_marker *mark_roots);

/* For after that. */
extern const struct lt_reached lt_reached;

/* For `mark_roots`: */

/* Marks whatever the words in this range point to. */
void lt_mark_from(const void *start, size_t size);
enum lt_reading {
    LT_READ_ANY,
    LT_READ_ANONYMOUS, /* reading a device's registers can change it */
    LT_READ_ALLOCATOR, /* glibc's globals point to the headers of chunks */
    LT_READ_LOADER,    /* its globals still point to where ld.so.cache was mapped */
    LT_READ_PYTHON_SCALAR,
};
/* The same for memory that needs care. */
void lt_mark_reading(const void *start, size_t size, enum lt_reading reading);
/* Whether the address lies in a heap block or an anonymous mapping. */
bool lt_is_scanned_memory(uintptr_t address);

/* Marks from globals, stacks, registers and thread-locals. */
void lt_mark_roots(const struct lt_maps *maps);
