/* One dump in memory. Parsing checks every size and reference, so the rest of the command can trust them. */
#pragma once

#include "base/memory.h"
#include "interpose/format/format.h"

struct dump {
    const char *path;
    const struct lt_header *header;
    struct list records[LT_RECORD_TYPES]; /* by type, in file order */
    struct map native_stacks;             /* those records, by their `stack` */
    const char *pid_space; /* interned; a pid means the same in the dumps that share it. Set by judging. */
    struct list passings;  /* of descriptors that it opened. Set by link_passings(). */
    /* From a pack, which needs no binaries: */
    bool packed;
    struct map named_stacks; /* lists of frames, by reference */
    struct list linked_in;   /* remarks */
    /* Read from a running process: */
    bool is_live;
    struct list live_threads; /* waiting records */
};

/* A descriptor passed to another program, from the process that opened it or from a fork of that. */
struct passing {
    const struct lt_passed_fd_record *record;
    const struct dump *dump; /* that has the record */
};

/* Each returns NULL, or what is wrong with the file. */
const char *dump_check_header(const struct lt_header *header, uint64_t file_size);
/* `bytes` is 8-aligned, holds a header that has passed the check above, and stays in use. */
const char *dump_parse(struct dump *dump, char *bytes);

/* NULL for a reference of zero. */
const void *dump_record(const struct dump *dump, lt_ref ref);
lt_ref dump_ref(const struct dump *dump, const void *record);
const char *dump_string(const struct dump *dump, lt_ref ref);
/* The module that a frame lies in, or NULL. */
const struct lt_module_record *dump_module(const struct dump *dump, uint64_t frame);
/* Never NULL. */
const struct lt_location_record *dump_place(const struct dump *dump);
/* Returns the number of frames. */
size_t dump_frames(const struct dump *dump, lt_ref stack, const uint64_t **frames);
/* The stack that a heap block would have had if it were small, which is without Python frames. */
lt_ref dump_native_stack(const struct dump *dump, lt_ref stack);

/* Parsing cannot check an opening, which may be about another dump. */
bool dump_has_opening(const struct dump *dump, const struct lt_fd_origin *opening);
/* Gives each dump its passings. One whose opener's dump is missing is left out. */
void link_passings(const struct list *dumps);

/* Passes each stack that a record in use refers to, with the hooked function that it called, or zero. */
void dump_visit_stacks(const struct dump *dump, void (*visit)(void *context, lt_ref stack, lt_ref call),
                       void *context);
