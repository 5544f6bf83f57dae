/* The code that a process has loaded, and stacks in it. */
#pragma once

#include <elfutils/libdw.h>

#include "base/list.h"
#include "interpose/format/format.h"
#include "kernel/events.h"
#include "symbols/golang.h"

/* What is needed from an ELF file. It is read at once, since the file may be gone by the end of the run. */
struct code {
    const char *path, *loader;
    uint64_t entry, start, end;
    struct list segments; /* the program headers of those that are executable */
    uint8_t build_id[32], build_id_size;
    Dwarf_CFI *rules;
    bool is_go;
    const struct go_table *go;
};

/* A list, newest first, whose tail is shared with earlier moments and with the parent process. */
struct loaded {
    const struct loaded *earlier;
    const struct code *code;
    uint64_t bias;
};

/* A thread in a system call. */
struct snapshot {
    const struct loaded *loaded;
    uint64_t registers[REGISTERS];
    size_t size;
    char stack[];
};

struct trace {
    size_t count;
    struct trace_step {
        const struct loaded *in; /* NULL for generated code */
        uint64_t address;        /* that follows the call */
    } steps[LT_MAX_FRAMES];
};

/* NULL unless it is a readable x86-64 ELF file. */
const struct code *code_open(const char *path);
const struct loaded *loaded_add(const struct loaded *earlier, const struct code *code, uint64_t bias);
/* The same, for an executable mapping of any file. */
const struct loaded *loaded_add_mapping(const struct loaded *earlier, const char *path, uint64_t address,
                                        uint64_t offset);

void snapshot_unwind(const struct snapshot *snapshot, struct trace *trace);
/* The path of the file that has its code, or NULL. */
const char *trace_step_module(const struct trace_step *step);
bool trace_step_in_preload(const struct trace_step *step);
