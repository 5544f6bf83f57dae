/* What a thread can do. */
#ifndef BODIES_H
#define BODIES_H

#include <unistd.h>

static inline void *stay(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static inline void *finish(void *unused)
{
    return unused;
}

#endif
