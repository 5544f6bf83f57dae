/* One test with a finding of each common sort. */
#include "support.h"

void *volatile kept;

NOINLINE void open_log(void)
{
    NULL_FD();
}

NOINLINE void parse_header(void)
{
    use(strdup("lost"));
    use(NULL);
}

int main(void)
{
    int fd;

    TEST("t", open_log(), parse_header(), kept = malloc(1), fd = dup(0), syscall(SYS_eventfd2, 0, 0));
    close(fd);
    return 0;
}
