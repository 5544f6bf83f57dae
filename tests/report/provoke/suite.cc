// A GoogleTest suite in which each test notes that it ran.
#include <gtest/gtest.h>
#include <unistd.h>

#include <memory>

static void note(const char *name)
{
    printf("@%s\n", name);
}

// If the second `new` throws, nothing deletes the first.
__attribute__((noinline)) static int sum_of_two()
{
    int *volatile first = new int(1);
    int *volatile second = new int(2);
    int sum = *first + *second;

    delete first;
    delete second;
    return sum;
}

__attribute__((noinline)) static int safe_sum()
{
    const std::unique_ptr<volatile int> first(new int(1)), second(new int(2));

    return *first + *second;
}

TEST(Sum, Safe)
{
    note("Safe");
    EXPECT_EQ(safe_sum(), 3);
}

TEST(Sum, Careless)
{
    note("Careless");
    EXPECT_EQ(sum_of_two(), 3);
}

TEST(Sum, ItsOwn)
{
    note("ItsOwn");
    int first = dup(0), second = dup(0);

    ASSERT_TRUE(first >= 0 && second >= 0);
    close(first);
    close(second);
}
