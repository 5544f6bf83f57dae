/* A library that is linked statically has no symbols to bind hooks to. */
#pragma once

#include "load/dump.h"

/* Remarks on the watched libraries that the dump's binaries have linked in and used. */
struct list linked_in_find(const struct dump *dump);
