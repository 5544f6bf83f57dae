/* A dump that is being written, or added to. */
#pragma once

#include "kernel/tree.h"

struct draft {
    char *bytes; /* moves as it grows */
    size_t capacity;
    size_t modules;
    struct map numbers; /* of modules, by their load bias and build id or path */
    struct map known;   /* strings and stacks, by their bytes */
};

/* `bytes` is a header and the records that it counts. */
struct draft draft_from(const void *bytes);
void *draft_at(const struct draft *draft, lt_ref ref);
/* `record` has room for a head, which is filled in. */
lt_ref draft_add(struct draft *draft, enum lt_record_type type, const void *record, size_t size);
/* Each is zero for nothing. */
lt_ref draft_string(struct draft *draft, const char *text);
lt_ref draft_stack(struct draft *draft, const struct image *image, const struct trace *trace);
/* Seals and frees it. Returns NULL, or what went wrong. */
const char *draft_save(struct draft *draft, const char *path);
