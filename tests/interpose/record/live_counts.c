/* Four tests, each of which ends with something else live. */
#include "support.h"

static void *volatile kept;

int main(void)
{
    int fd;

    TEST("tidy", close(NULL_FD()), free(use(malloc(7))));
    TEST("holds", fd = NULL_FD(), NULL_FD(), kept = malloc(100));
    TEST("idle", 0);
    TEST("releases", close(fd), use(malloc(20)));
    return 0;
}
