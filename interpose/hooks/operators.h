/* Replacements for the operator new and operator delete of allocators such as jemalloc, which do not go
 * through malloc. They are not exported: bind/loader.c puts them in the allocator's symbol table. */
#pragma once

#include "bind/loader.h"

extern const struct lt_operator lt_operators[LT_MAX_OPERATORS];
