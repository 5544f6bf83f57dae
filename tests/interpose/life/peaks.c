/* Tests that hold much for a moment, and leak nothing. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpose/leaktrail.h"

enum {
    MEGABYTE = 1 << 20
};

static void *volatile blocks[64];

static void hold_memory(int megabytes)
{
    for (int i = 0; i < megabytes; i++)
        blocks[i] = malloc(MEGABYTE);
    for (int i = 0; i < megabytes; i++)
        free(blocks[i]);
}

static void hold_descriptors(int count)
{
    int fds[64];

    for (int i = 0; i < count; i++)
        fds[i] = open("/dev/null", O_RDONLY);
    for (int i = 0; i < count; i++)
        close(fds[i]);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        hold_memory(20);
        return 0;
    }
    leaktrail_test_begin("at the limits, many times");
    for (int i = 0; i < 50; i++)
        hold_memory(10), hold_descriptors(8);
    leaktrail_test_end();
    leaktrail_test_begin("memory");
    hold_memory(20);
    leaktrail_test_end();
    leaktrail_test_begin("descriptors");
    hold_descriptors(9);
    leaktrail_test_end();
    return 0;
}
