/* A library for Python whose two leaks differ only beyond some frames of the interpreter's. */
#include "support.h"

void *PyBytes_FromStringAndSize(const char *text, ssize_t size);

static NOINLINE void lose_first(void)
{
    use(PyBytes_FromStringAndSize(NULL, 1000));
}

static NOINLINE void lose_second(void)
{
    use(PyBytes_FromStringAndSize(NULL, 2000));
}

void lose_two(void)
{
    lose_first();
    lose_second();
}
