/* One dump in memory. Parsing checks every size and reference, so the rest of the command can trust them. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "interpose/format/format.h"

/* What the machine of the run knew about a program, a library or a script. */
struct file_facts {
    const char *path, *soname; /* interned; the soname may be NULL */
    bool is_dependency;
    const char *why_not_preloaded; /* NULL if the file gives no reason */
};

struct dump {
    const char *path;
    const struct lt_header *header;
    struct list records[LT_RECORD_TYPES]; /* by type, in file order */
    uint8_t *starts;                      /* a bit for each reference, set if a record begins there */
    struct map *whole_stacks;             /* the frames of those with a link, once asked for */
    struct map native_stacks;             /* those records, by their `stack` */
    struct list passed_fds; /* the descriptors that it opened and that passed to another program */
    /* From a pack, which needs no binaries: */
    bool packed;
    struct map named_stacks; /* lists of frames, by reference */
    struct list files;       /* their facts */
    struct list linked_in;   /* remarks */
    /* Read from a running process: */
    bool is_live;
    struct list live_threads; /* waiting records */
};

/* A descriptor passed to another program, from the process that opened it or from a fork of that. */
struct passed_fd {
    const struct lt_passed_fd_record *record;
    const struct dump *dump; /* that has the record */
};

/* NULL for a reference of zero. */
const void *dump_record(const struct dump *dump, lt_ref ref);
lt_ref dump_ref(const struct dump *dump, const void *record);
const char *dump_string(const struct dump *dump, lt_ref ref);
/* The module that a frame lies in, or NULL. */
const struct lt_module_record *dump_module(const struct dump *dump, uint64_t frame);
/* Never NULL. */
const struct lt_location_record *dump_place(const struct dump *dump);
/* For a plain stack, it has only that. */
struct lt_stack_context_record dump_context(const struct dump *dump, lt_ref stack);
/* Returns the number of frames. */
size_t dump_frames(const struct dump *dump, lt_ref stack, const uint64_t **frames);
/* A heap block's stack with the interpreter's frames in place of Python's. */
lt_ref dump_native_stack(const struct dump *dump, lt_ref stack);
/* The one of those two that its site comes from, which depends on its size. */
lt_ref dump_site_stack(const struct dump *dump, lt_ref stack);

/* In the order in which they began. */
struct list dumps_by_start(const struct list *dumps);
/* Continues a checksum over the records that follow a header in memory, up to `used`. */
uint64_t dump_sum_records(uint64_t sum, const struct lt_header *header);

/* Visits each stack that a record in use refers to, with the hooked function that it called, or zero. */
void dump_visit_stacks(const struct dump *dump, void (*visit)(void *context, lt_ref stack, lt_ref call),
                       void *context);
