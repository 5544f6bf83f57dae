/* The names here are part of fingerprints that test_formats.py pins. */
#include "support.h"

int from_library(void);

NOINLINE int connect_db(void)
{
    return ok(from_library());
}

int main(void)
{
    TEST("a.one", connect_db());
    TEST("a.two", connect_db(), NULL_FD());
    return 0;
}
