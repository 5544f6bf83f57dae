/* The library that hard_places.cc loads and unloads. */
#include "support.h"

void allocate(void)
{
    free(use(malloc(9)));
}
