// For Catch2 and for doctest, whose macros have the same names.
#include "bodies.h"
#include "manual.h"

TEST_CASE("clean")
{
    CHECK(CLEAN == 0);
}

TEST_CASE("leaks")
{
    CHECK(LEAK >= 0);
}
