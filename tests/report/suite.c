/* Four tests, whose names and sites overlap in part. With an argument, the last one aborts. */
#include "support.h"

NOINLINE void open_log(void)
{
    NULL_FD(); /* the log */
}

NOINLINE void start(void)
{
    open_log();
}

NOINLINE void reload(void)
{
    open_log();
}

NOINLINE void parse(void)
{
    use(strdup("lost"));
    use(NULL);
}

int main(int argc, char **argv)
{
    (void)argv;
    TEST("log.both", start(), reload(), parse());
    TEST("log.start[a$*]", start());
    TEST("raw \"\xff\x1b\xc2\x9b", syscall(SYS_eventfd2, 0, 0));
    TEST("tidy", argc > 1 ? abort() : (void)0);
    return 0;
}
