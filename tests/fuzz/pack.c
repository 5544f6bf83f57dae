#include <zlib.h>

#include "fuzz.h"
#include "load/pack.h"

/* An input is a pack, or a pack's header and its data before compression, so that changes reach what is
 * inside. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pack_header header;
    uLongf packed_size = compressBound(size);
    char *file;

    if (size < sizeof header || memcmp(data, PACK_MAGIC, sizeof header.magic) == 0) {
        judge_file(data, size);
        return 0;
    }
    memcpy(&header, data, sizeof header);
    memcpy(header.magic, PACK_MAGIC, sizeof header.magic);
    header.size = size - sizeof header;
    file = memcpy(memory_allocate(sizeof header + packed_size), &header, sizeof header);
    if (compress2((Bytef *)file + sizeof header, &packed_size, data + sizeof header, header.size,
                  Z_NO_COMPRESSION) != Z_OK)
        abort();
    judge_file(file, sizeof header + packed_size);
    return 0;
}
