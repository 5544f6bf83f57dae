/* An ELF file on this machine. Addresses are the file's own, without the load bias. */
#pragma once

#include "base/map.h"
#include "base/ranges.h"
#include "interpose/format/format.h"

struct binary {
    const char *path;
    const char *error; /* why it cannot be used, if so */
    struct ranges symbols, exported;
    struct list functions; /* their symbols, by address */
    struct map address_by_symbol;
    struct debug_info *debug;  /* NULL if there is none */
    const struct go_table *go; /* NULL unless it has Go code */
    bool has_libc;             /* it is a statically linked program */
    struct map frames;         /* symbolize.c's cache */
    bool warned;
};

/* Each file is opened once. One whose build id is not the recorded one has an `error`, and no symbols. */
struct binary *binary_open(const char *path, const struct lt_module_record *module, bool with_debug_info);

/* Where a global function starts, or zero. */
uint64_t binary_address_of(const struct binary *binary, const char *symbol);
/* The plain names of the function around the address. It has several if identical ones were folded. */
struct list binary_names_at(const struct binary *binary, uint64_t address);
