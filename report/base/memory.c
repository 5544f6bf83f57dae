#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK_SIZE = 256 * 1024
};

struct block {
    struct block *earlier;
    max_align_t memory[];
};

int failure_status = 2;

void memory_exhausted(void)
{
    fputs("leaktrail: out of memory. Judge fewer dumps at once, or raise the memory limit.\n", stderr);
    exit(failure_status);
}

static void *new_block(size_t size)
{
    static struct block *blocks;
    struct block *block = calloc(1, sizeof *block + size);

    if (!block)
        memory_exhausted();
    block->earlier = blocks;
    blocks = block;
    return block->memory;
}

void *memory_resize(void *memory, size_t size)
{
    if (!(memory = realloc(memory, size)))
        memory_exhausted();
    return memory;
}

void *memory_allocate(size_t size)
{
    static char *next;
    static size_t left;

    size = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
#ifdef LT_SANITIZED
    return new_block(size); /* so that AddressSanitizer sees overruns */
#endif
    if (size > BLOCK_SIZE / 16)
        return new_block(size);
    if (size >= left) {
        next = new_block(BLOCK_SIZE);
        left = BLOCK_SIZE;
    }
    left -= size;
    next += size;
    return next - size;
}
