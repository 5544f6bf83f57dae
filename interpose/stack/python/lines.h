/* From an instruction's index to its line, or zero. PyCode_Addr2Line does that too, but from 3.12 on it reads
 * what other threads may be changing, and a free-threaded build takes a lock in it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct lt_python_lines {
    const uint8_t *table; /* co_linetable */
    size_t size;
    int first;
};

uint32_t lt_python_line(struct lt_python_lines lines, ptrdiff_t index);
/* For 3.10. */
uint32_t lt_python_old_line(struct lt_python_lines lines, ptrdiff_t index);
