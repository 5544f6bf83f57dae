/* A library that is built twice: NAME names its functions, and ROOM sets the size of their frames. */
#include "support.h"

#ifndef NAME
#define NAME first
#define ROOM 16
#endif

static NOINLINE void NAME(void)
{
    char room[ROOM];

    use(room);
    if (getenv("LOSE_BLOCKS"))
        use(malloc(50));
    else
        NULL_FD();
    use(room);
}

void entry(void)
{
    NAME();
    use(NULL);
}
