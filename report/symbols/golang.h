/* Go's own table of functions, which even a stripped program keeps. Its layout is that of Go 1.18 and later.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>

struct go_table;

struct go_place {
    const char *function, *file; /* inlined code counts as its caller's */
    int32_t line;
    int32_t frame_size; /* from the stack pointer to the return address */
    bool has_caller;    /* on the same stack */
};

bool elf_is_go(Elf *elf);
/* NULL if there is none that can be read. It points into `elf`. */
const struct go_table *go_table_open(Elf *elf);
/* `table` may be NULL. `address` is without the load bias. */
bool go_place_at(const struct go_table *table, uint64_t address, struct go_place *place);
