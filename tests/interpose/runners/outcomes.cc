// A test for each outcome that a printer tells apart. None leaks.
#include <gtest/gtest.h>

#include <cstdio>

TEST(A, Passes)
{
    std::printf("[ RUN      ] is only text here, %d\n", 1);
    std::puts("Note: and so is this");
}

TEST(A, Fails)
{
    EXPECT_EQ(1, 2) << "on purpose";
}

TEST(A, Skips)
{
    GTEST_SKIP() << "not today";
}

TEST(A, DISABLED_Waits)
{
}

using P = testing::TestWithParam<int>;

TEST_P(P, Fails)
{
    FAIL();
}

INSTANTIATE_TEST_SUITE_P(N, P, testing::Values(7));
