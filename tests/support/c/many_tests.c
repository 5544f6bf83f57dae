/* Runs as many tests as the argument says. Each releases a descriptor late, and leaks a mapping of a file. */
#include "support.h"

NOINLINE void *map_it(int fd)
{
    return use(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
}

NOINLINE void close_late(int *fd)
{
    *fd = ok(dup(0));
}

int main(int argc, char **argv)
{
    int file = ok(open("/proc/self/exe", O_RDONLY)), fd = -1;
    char name[64];

    for (int i = 0; i < to_int(argv[argc - 1]); i++) {
        snprintf(name, sizeof name, "Suite%d.case_%d_of_many", i / 100, i);
        TEST(name, close_late(&fd), map_it(file));
        close(fd);
    }
    close(file);
    return 0;
}
