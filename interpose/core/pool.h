/* Private memory for tables, apart from the target's heap. All of it needs lt_lock(). */
#pragma once

#include <stddef.h>

/* Zeroed memory. On failure, recording stops and the result is NULL. */
void *lt_alloc(size_t size);
void lt_free(void *memory, size_t size);

/* Makes room for `wanted` items in an array from lt_alloc(). Returns the array, or NULL and leaves it be. */
void *lt_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* uthash, set up to use this memory and to survive its lack. */
#define HASH_NONFATAL_OOM 1
#define uthash_malloc(size) lt_alloc(size)
#define uthash_free(memory, size) lt_free(memory, size)
#define NDEBUG /* utlist's assertions would use stdio */
#include <uthash.h>
#include <utlist.h>
