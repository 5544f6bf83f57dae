/* The hash behind checksums and keys. Dumps store its values, so it never changes. */
#pragma once

#include <stdint.h>
#include <string.h>

/* `hash` is zero or an earlier result. Two plain numbers would collide whenever their exclusive or is equal.
 */
static inline uint64_t lt_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static inline uint64_t lt_hash(uint64_t hash, const void *data, size_t size)
{
    const char *bytes = data;
    uint64_t word;

    hash = lt_mix(hash + 1, size);
    for (; size >= 8; size -= 8, bytes += 8) {
        memcpy(&word, bytes, 8);
        hash = lt_mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | (unsigned char)bytes[size - 1];
    return lt_mix(hash, word);
}
