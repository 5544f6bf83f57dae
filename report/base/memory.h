/* The command builds one result and exits, so nothing is freed on the way. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NEW(type) ((type *)memory_allocate(sizeof(type)))
/* A lasting copy of a variable or a compound literal. */
#define COPY(...) memcpy(memory_allocate(sizeof(__VA_ARGS__)), &(__VA_ARGS__), sizeof(__VA_ARGS__))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* The status with which the command exits when it runs out of memory. */
extern int failure_status;
_Noreturn void memory_exhausted(void);

/* Zeroed memory. Never returns NULL. */
__attribute__((returns_nonnull)) void *memory_allocate(size_t size);
/* realloc(), for the little that is freed. Never returns NULL. */
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t size);
