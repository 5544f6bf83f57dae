#include "base/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    FIRST_MS = 1000,
    EVERY_MS = 100
};

static int width; /* of what is on the line */

static bool is_due(void)
{
    static int64_t next;

    int64_t now;

    if (next < 0)
        return false;
    now = (int64_t)(nanoseconds(CLOCK_MONOTONIC) / 1000000);
    if (!next)
        next = isatty(STDERR_FILENO) ? now + FIRST_MS : -1;
    if (next < 0 || now < next)
        return false;
    next = now + EVERY_MS;
    return true;
}

void progress_show(const char *activity, size_t done, size_t total)
{
    if (!is_due())
        return;
    progress_clear();
    width = fprintf(stderr, "leaktrail: %s: %zu", activity, done);
    if (total)
        width += fprintf(stderr, " of %zu", total);
    fflush(stderr);
}

void progress_clear(void)
{
    if (width > 0) {
        fprintf(stderr, "\r%*s\r", width, "");
        fflush(stderr);
    }
    width = 0;
}
