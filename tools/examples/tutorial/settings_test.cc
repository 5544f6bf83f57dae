#include "settings.h"

#include <fstream>
#include <gtest/gtest.h>

struct Settings : testing::Test {
    settings loaded = {};

    int load(const char *text)
    {
        std::ofstream("test.conf") << text;
        return settings_load(&loaded, "test.conf");
    }

    void TearDown() override
    {
        settings_free(&loaded);
    }
};

TEST_F(Settings, ReadsValues)
{
    ASSERT_EQ(load("host=db1\nuser=backup\n"), 0);
    EXPECT_STREQ(loaded.user, "backup");
}

TEST_F(Settings, RejectsBadLine)
{
    EXPECT_EQ(load("host=db1\nnonsense\n"), -1);
}

TEST_F(Settings, LastValueWins)
{
    ASSERT_EQ(load("host=db1\nhost=db2\n"), 0);
    EXPECT_STREQ(loaded.host, "db2");
}
