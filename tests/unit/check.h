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
