/* A pack is dumps together with the names of their frames, compressed into one file.
 * docs/reference/formats.md has the layout. */
#pragma once

#include "model/result.h"

#define PACK_MAGIC "LKTPACK\n"
#define PACK_SUFFIX ".ltpack"
#define MAX_PACK (UINT64_C(2) << 30) /* unpacked */

enum {
    PACK_VERSION = 2
};

struct pack_header {
    char magic[8];
    uint32_t version, unused;
    uint64_t index_size; /* of the JSON that the unpacked data begins with */
    uint64_t size;       /* of all that data */
};

/* Returns NULL, or what is wrong. Adds the pack's dumps to the list, and the remarks that were made when it
 * was packed to the result. */
const char *pack_parse(const char *path, const char *bytes, size_t size, struct list *dumps,
                       struct result *result, bool *too_new);
