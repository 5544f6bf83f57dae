/* Makes heap blocks of the small blocks that Python's extension modules get from PyMem_Malloc(). In the
 * interpreter's arenas, the scan could not tell that one is lost. */
#pragma once

#include "os/image.h"

/* Call for each object that is loaded after the interpreter, with lt_lock(). */
void lt_pymem_bind(const struct link_map *map);
