// A GoogleTest binary for CTest to discover.
#include <fcntl.h>
#include <gtest/gtest.h>

TEST(Unit, Clean)
{
}

TEST(Unit, Leaks)
{
    EXPECT_GE(open("/dev/null", O_RDONLY), 0);
}

TEST(Unit, Skips)
{
    GTEST_SKIP();
}
