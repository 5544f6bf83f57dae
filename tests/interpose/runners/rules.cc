// Each test shows one rule. Those named DISABLED_ end the process, and run only when asked for.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdarg>
#include <thread>

// GoogleTest has a macro of this name too.
#pragma push_macro("TEST")
#undef TEST
#include "support.h"
#pragma pop_macro("TEST")

// NOLINTBEGIN(misc-non-private-member-variables-in-classes, cert-dcl50-cpp)
namespace
{

struct File {
    int fd = -1;

    ~File()
    {
        if (fd >= 0)
            close(fd);
    }
};

NOINLINE void open_log()
{
    NULL_FD(); // expect: leak fd test=TailCall.ToHelper
}

NOINLINE void lose_block()
{
    use(malloc(24)); // expect: leak heap test=Plain.LosesBlock; expect: leak heap test=Shared
}

TEST(Plain, Clean)
{
    close(NULL_FD());
    free(use(malloc(10)));
}

TEST(Plain, LeaksFd)
{
    NULL_FD(); // expect: leak fd test=Plain.LeaksFd
}

TEST(Plain, LosesBlock)
{
    lose_block();
}

// With optimisation these leave no frame.
TEST(TailCall, ToLibc)
{
    open("/dev/zero", O_RDONLY); // expect: leak fd test=TailCall.ToLibc
}

TEST(TailCall, ToHelper)
{
    open_log();
}

int passed_on = -1;

TEST(Late, Opens)
{
    passed_on = NULL_FD(); // expect: late-release fd test=Late.Opens by=Late.Closes
}

TEST(Late, Closes)
{
    close(passed_on);
    passed_on = -1;
}

TEST(Outcome, Fails)
{
    int fd = NULL_FD(); // expect: leak fd test=Outcome.Fails

    ASSERT_EQ(getenv("FAIL"), nullptr);
    ASSERT_GE(fd, 0);
}

TEST(Outcome, Skips)
{
    NULL_FD(); // expect: leak fd test=Outcome.Skips
    GTEST_SKIP();
}

class Member : public testing::Test
{
    File file{NULL_FD()};
    int fd = -1;

    void SetUp() override
    {
        fd = NULL_FD();
    }

    void TearDown() override
    {
        close(fd);
    }
};

TEST_F(Member, Clean)
{
}

class Shared : public testing::Test
{
protected:
    static int eager, lazy;

    static void SetUpTestSuite()
    {
        eager = NULL_FD();
        NULL_FD(); // expect: leak fd test=Shared
    }

    static void TearDownTestSuite()
    {
        close(eager);
        close(lazy);
        lazy = -1;
        lose_block();
    }

    void SetUp() override
    {
        lazy = lazy < 0 ? NULL_FD() : lazy;
    }
};

int Shared::eager, Shared::lazy = -1;

TEST_F(Shared, First)
{
}

TEST_F(Shared, Second)
{
}

class Global : public testing::Environment
{
    File until_destroyed;
    int fd = -1;

    void SetUp() override
    {
        fd = NULL_FD();
        until_destroyed.fd = until_destroyed.fd < 0 ? NULL_FD() : until_destroyed.fd;
        NULL_FD(); // expect: leak fd test=Environment
    }

    void TearDown() override
    {
        close(fd);
    }
};

using Valued = testing::TestWithParam<int>;

TEST_P(Valued, Leaks)
{
    for (int i = 0; i < GetParam(); i++)
        NULL_FD(); // expect: leak fd count=3 test=Some/Valued.Leaks/1
}

INSTANTIATE_TEST_SUITE_P(Some, Valued, testing::Values(0, 3));

template <typename Type>
class Typed : public testing::Test
{
};

using Types = testing::Types<char, long>;
TYPED_TEST_SUITE(Typed, Types, );

// With optimisation, gcc makes one function of this and Plain.LeaksFd.
TYPED_TEST(Typed, Leaks)
{
    if (sizeof(TypeParam) > 1)
        NULL_FD(); // expect: leak fd test=Typed/1.Leaks
}

TEST(Threads, Leak)
{
    std::thread([] {
        NULL_FD(); // expect: leak fd test=Threads.Leak
    }).join();
}

struct Opener {
    MOCK_METHOD(int, run, ());
};

TEST(Mock, Clean)
{
    testing::NiceMock<Opener> opener;

    EXPECT_CALL(opener, run()).WillOnce(testing::Return(1));
    EXPECT_EQ(opener.run(), 1);
}

TEST(Mock, LeaksInAction)
{
    Opener opener;

    EXPECT_CALL(opener, run()).WillOnce([] {
        return NULL_FD(); // expect: leak fd test=Mock.LeaksInAction
    });
    opener.run();
}

__attribute__((format(printf, 1, 2))) NOINLINE void print_tag(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

TEST(Printing, Imitates)
{
    printf("[       OK ] Printing.Imitates (0 ms)\n[ RUN      ] Made.Up\n");
    // The shell inherits what the tests above have leaked.
    // expect-notes: exec-inherited fd 10
    CHECK(fflush(stdout) == 0 && system("echo '[ RUN      ] Made.Up'") == 0);
    for (const char *tag : {"[       OK ] ", "[ RUN      ] "}) {
        print_tag(tag, 0);
        printf("%s.%s", std::string("Printing").c_str(), std::string("Imitates").c_str());
        printf("\n");
    }
    NULL_FD(); // expect: leak fd test=Printing.Imitates
}

TEST(Printing, Captured)
{
    testing::internal::CaptureStdout();
    printf("%d %.1f %s", 1, 2.0, "three");
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "1 2.0 three");
}

NOINLINE void free_twice()
{
    void *volatile block = malloc(8);

    free(block);
    free(block); // NOLINT(clang-analyzer-unix.Malloc)
}

using DeathTest = Member;

TEST_F(DeathTest, Dies)
{
    EXPECT_DEATH(abort(), "");
    EXPECT_DEATH(free_twice(), "");
    EXPECT_EXIT((open_log(), lose_block(), exit(3)), testing::ExitedWithCode(3), "");
}

TEST(Forks, ChildLeaks)
{
    fflush(stdout);
    pid_t child = fork();

    if (child == 0) {
        NULL_FD(); // expect: leak fd test=Forks.ChildLeaks
        exit(0);
    }
    EXPECT_EQ(exit_status(child), 0);
}

TEST(Ends, DISABLED_Crashes)
{
    raise(SIGSEGV);
}

TEST(Ends, DISABLED_Hangs)
{
    pause();
}

// Passes on the default printer's first line for a test, and not its last.
class StartsOnly : public testing::EmptyTestEventListener
{
public:
    std::unique_ptr<testing::TestEventListener> printer;

    void OnTestIterationStart(const testing::UnitTest &all, int round) override
    {
        printer->OnTestIterationStart(all, round);
    }

    void OnTestStart(const testing::TestInfo &test) override
    {
        printer->OnTestStart(test);
    }
};

class Marking : public testing::EmptyTestEventListener
{
    void OnTestStart(const testing::TestInfo &test) override
    {
        leaktrail_test_begin((std::string(test.test_suite_name()) + "." + test.name()).c_str());
    }

    void OnTestEnd(const testing::TestInfo &) override
    {
        leaktrail_test_end();
    }
};

} // namespace
// NOLINTEND(misc-non-private-member-variables-in-classes, cert-dcl50-cpp)

int main(int argc, char **argv)
{
    testing::InitGoogleMock(&argc, argv);
    testing::AddGlobalTestEnvironment(new Global);
    testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();

    if (getenv("MARK"))
        listeners.Append(new Marking);
    if (argc > 1) {
        auto own = std::make_unique<StartsOnly>();

        own->printer.reset(listeners.Release(listeners.default_result_printer()));
        if (strcmp(argv[1], "starts-only") == 0)
            listeners.Append(own.release());
    }
    return RUN_ALL_TESTS();
}

// The style of a death test decides what its child has acquired. expect-excused: death-test any
