/* What a library acquires for itself inside a tracked call is inner. It is folded under the resource that the
 * program asked for, and inside.h judges what is left once that is gone. */
#pragma once

#include "load/dump.h"

/* Checks a record's claim to have an owner against its stack. libfabric's transfers and completions have no
 * hooks, so for some libraries the stack alone decides. */
bool inner_by_stack(const struct dump *dump, lt_ref owner, lt_ref stack);
/* The same, where the hooked function may be one of CUDA's or MPI's. */
bool inner_by_call(const struct dump *dump, lt_ref owner, lt_ref stack, lt_ref call);
bool inner_handle(const struct dump *dump, const struct lt_handle_record *handle);

struct folded {
    uint64_t descriptors, objects, bytes;
};

/* Sums the inner resources that are still live, by their owner's stack and their scope. */
struct map folded_sum(const struct dump *dump, const struct list *handles);
/* Describes them for one handle, as a clause for its detail, or gives an empty text. */
const char *folded_text(const struct map *folded, const struct lt_handle_record *handle);
