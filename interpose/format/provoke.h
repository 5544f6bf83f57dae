/* Making an acquiring call fail, for `leaktrail provoke` and `run --fail-at`. */
#pragma once

#include "header.h"

/* LEAKTRAIL_FAIL_AT is this and a list of kinds, to have their sites listed; or any text that ends in a key.
 */
#define LT_LIST_SITES "list="
#define LT_KEY_DIGITS 16
/* After the run's prefix, the name of the file by which its processes agree on the one that fails the call.
 */
#define LT_FAILED_MARK "-failed"

/* An acquiring call from a stack that its process had not made one from, or the call that was failed. */
struct lt_site_record {
    struct lt_record head;
    uint64_t key; /* of the call and its stack; the same in each run of the same binaries */
    struct lt_moment moment;
    lt_ref test;  /* the innermost test's scope, which may lie around that of the moment */
    lt_ref error; /* the name of what it fails with */
    uint32_t kind;
    uint32_t was_failed;
};

/* The key that a site's name ends in, or zero. */
static inline uint64_t lt_site_key(const char *name)
{
    static const char digits[] = "0123456789abcdef";
    size_t length = strlen(name);
    uint64_t key = 0;

    if (length < LT_KEY_DIGITS || strspn(name + length - LT_KEY_DIGITS, digits) != LT_KEY_DIGITS)
        return 0;
    for (const char *at = name + length - LT_KEY_DIGITS; *at; at++)
        key = key << 4 | (uint64_t)(strchr(digits, *at) - digits);
    return key;
}
