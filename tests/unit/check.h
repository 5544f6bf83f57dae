/* What the unit tests share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check_that(condition, #condition, __FILE__, __LINE__)

static inline void check_that(int holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
        abort();
    }
}

/* A seeded sequence, the same on every run. */
static inline unsigned long long next_random(void)
{
    static unsigned long long state = 12;

    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 24;
}
