// A GoogleTest suite for --repeat. A flag makes one test fail when it is repeated.
#include <gtest/gtest.h>

#include <cstdlib>
#include <list>
#include <string>
#include <vector>

static std::list<std::string> g_log;
static std::vector<int> g_numbers;

TEST(Cache, Grows)
{
    g_log.emplace_back(100, 'x');
}

TEST(Cache, Doubles)
{
    g_numbers.push_back(1);
}

TEST(Other, Skips)
{
    GTEST_SKIP();
}

TEST(Other, Counts)
{
    static int runs;

    if (getenv("ONLY_ONCE") && runs++)
        ADD_FAILURE();
}

TEST(Other, Dies)
{
    EXPECT_DEATH(abort(), "");
}

TEST(Other, DISABLED_Never)
{
}
