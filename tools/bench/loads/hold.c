/* Ends with COUNT of something, to see how the cost grows. Run: hold WHAT COUNT */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interpose/leaktrail.h"

static void *volatile list;

static void block(long number)
{
    void **node = malloc(24);

    (void)number;
    *node = list;
    list = node;
}

static void descriptor(long number)
{
    (void)number;
    if (open("/dev/null", O_RDONLY) < 0)
        exit(1);
}

static void mapping(long number)
{
    if (mmap(NULL, 4096, number % 2 ? PROT_READ : PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
             0) == MAP_FAILED)
        exit(1);
}

static void test(long number)
{
    char name[32];

    snprintf(name, sizeof name, "test_%ld", number);
    leaktrail_test_begin(name);
    list = malloc(24);
    leaktrail_test_end();
}

static void descend(long path, int depth);

#define TURN(name)                                                                                           \
    __attribute__((noinline)) static void name(long path, int depth)                                         \
    {                                                                                                        \
        descend(path, depth);                                                                                \
        __asm__ volatile("# " #name);                                                                        \
    }

TURN(north)
TURN(east)
TURN(south)
TURN(west)

__attribute__((always_inline)) static inline void descend(long path, int depth)
{
    static void (*const turns[])(long, int) = {north, east, south, west};

    if (depth == 0)
        list = malloc(24);
    else
        turns[path % 4](path / 4, depth - 1);
}

static void site(long number)
{
    descend(number, 9);
}

static void dump(long number)
{
    if (fork() == 0) {
        test(number);
        exit(0);
    }
    wait(NULL);
}

static void copy_status(void)
{
    FILE *status = fopen("/proc/self/status", "r"), *copy = fopen("peak", "w");

    for (int c; status && copy && (c = getc(status)) != EOF;)
        putc(c, copy);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*add)(long);
    } ways[] = {{"blocks", block},     {"peak", block}, {"descriptors", descriptor},
                {"mappings", mapping}, {"tests", test}, {"sites", site},
                {"dumps", dump}};
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    for (size_t i = 0; argc == 3 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) != 0)
            continue;
        for (long number = 0, count = strtol(argv[2], NULL, 10); number < count; number++)
            ways[i].add(number);
        if (strcmp(argv[1], "peak") == 0)
            copy_status();
        return 0;
    }
    fputs("usage: hold blocks|peak|descriptors|mappings|tests|sites|dumps COUNT\n", stderr);
    return 2;
}
