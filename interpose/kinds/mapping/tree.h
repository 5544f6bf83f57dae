/* The mappings, by address. No two overlap. Everything here needs lt_lock(). */
#pragma once

#include "record/handle.h"

struct lt_mapping {
    struct lt_handle handle; /* has no record if this process does not answer for it */
    struct lt_range range;
    uint64_t epoch;
    uint64_t reservation; /* shared by the pieces of one mapping, and what was mapped over parts of it */
    uint64_t ring;        /* the serial of the io_uring's descriptor that it is inner to, or zero */
    bool anonymous;
    bool by_interpreter; /* private memory that Python's own code asked for */
    struct lt_mapping *left, *right;
};

void lt_mapping_insert(struct lt_mapping *mapping);
/* Frees it too. */
void lt_mapping_erase(struct lt_mapping *mapping);
/* The first mapping that ends after the address, or NULL. */
struct lt_mapping *lt_mapping_from(uintptr_t address);
