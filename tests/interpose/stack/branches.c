/* Loses a block at the end of each of 1,024 paths. A block's size spells its path, and so its stack. */
#include "support.h"

static NOINLINE void left(unsigned path, size_t size);
static NOINLINE void right(unsigned path, size_t size);

#define GO_ON(path, size)                                                                                    \
    ((path) == 1 ? (void)use(malloc(size)) : ((path)&1 ? right : left)((path) >> 1, size))

static void left(unsigned path, size_t size)
{
    GO_ON(path, size);
}

static void right(unsigned path, size_t size)
{
    GO_ON(path, size);
}

static void lose_all(void)
{
    for (unsigned path = 1024; path < 2048; path++) {
        char name[16];

        snprintf(name, sizeof name, "%u", path);
        TEST(name, GO_ON(path, path));
    }
}

/* The child's ledger begins afresh, so it must not link to its parent's stacks. */
int main(void)
{
    pid_t child = 0;

    for (int round = 0; round < 2 && !child; round++) {
        lose_all();
        child = round ? 0 : fork();
    }
    return child ? exit_status(child) : 0;
}
