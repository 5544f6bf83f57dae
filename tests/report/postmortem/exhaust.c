/* Runs into limits that only root can set, so these run in the virtual machine. The argument says which. */
#include "tests/interpose/fabric/verbs/verbs.h"

enum {
    MEGABYTE = 1 << 20
};

static void *volatile kept;

static NOINLINE void pin(struct ibv_pd *pd)
{
    MADE(ibv_reg_mr(pd, kept, 3 * MEGABYTE, IBV_ACCESS_LOCAL_WRITE)); /* pins the most */
}

static void register_too_much(void)
{
    struct ibv_pd *pd = NEW_PD(open_device());

    kept = malloc(3 * MEGABYTE);
    TEST("pins", pin(pd));
    TEST("starves", CHECK(!ibv_reg_mr(pd, kept, 2 * MEGABYTE, IBV_ACCESS_LOCAL_WRITE) && errno == ENOMEM));
}

static NOINLINE void hoard(void)
{
    size_t size = (size_t)1 << 36;

    while (!(kept = malloc(size)))
        size -= size / 8;
}

static void fork_with_too_much(void)
{
    TEST("hoards", hoard());
    TEST("starves", CHECK(fork() < 0 && errno == ENOMEM));
}

static void fill_the_dump(void)
{
    char name[32];

    for (int i = 0; i < 3000; i++) {
        snprintf(name, sizeof name, "test %d", i);
        TEST(name, free(use(malloc(1))));
    }
    puts("survived");
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];

    if (strcmp(mode, "register") == 0)
        register_too_much();
    else if (strcmp(mode, "fork") == 0)
        fork_with_too_much();
    else
        fill_the_dump();
    return 0;
}
