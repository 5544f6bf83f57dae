/* A suite as it was and, with an argument, as it is now. Its findings have each status against a baseline. */
#include "support.h"

void *volatile kept;

NOINLINE void *make_row(void)
{
    return use(malloc(24));
}

NOINLINE int once(void)
{
    return ok(dup(1));
}

NOINLINE int open_log(void)
{
    return ok(open("/dev/null", O_RDONLY)); /* the leak */
}

int main(int argc, char **argv)
{
    int now = argc > 1, fd;

    (void)argv;
    TEST("db.tidy", close(open_log()));
    TEST("db.known", ok(dup(0)));
    TEST("db.grown", ok(dup(2)), now && ok(dup(2)) && ok(dup(2)));
    TEST("db.fixed", now || make_row());
    TEST("init.first", now || once());
    TEST("init.second", now && once());
    TEST("net.new", now && open_log(), now && use(malloc(4096)));
    TEST("net.late", fd = now ? ok(dup(0)) : -1);
    TEST("net.note", kept = malloc(10), close(fd)); /* the release */
    return 0;
}
