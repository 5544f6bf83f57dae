#include "fuzz.h"

/* The checksum would turn nearly every change away, and a dump from a crash has none. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lt_header *header = memcpy(memory_allocate(size + sizeof *header), data, size);

    if (header->checksum & 2)
        header->checksum = 0;
    judge_file(header, size);
    return 0;
}
