/* A library that loses a mapping with the size and the header of a chunk of Python's frames. */
#include "support.h"

void lose(void)
{
    size_t *chunk = (size_t *)ANONYMOUS(16384);

    chunk[1] = 16384;
    use(chunk);
}
