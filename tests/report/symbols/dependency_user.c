#include "cases.h"

void *dependency_make(void);
int dependency_work(int amount);
void dependency_fill(void **result);
void dependency_start(void);
void dependency_open(int is_once);

CASE(nothing)
{
}

CASE(returned)
{
    use(dependency_make());
}

CASE(inside)
{
    CHECK(dependency_work(1) == 1);
}

CASE(filled)
{
    void *result;

    dependency_fill(&result);
    *(void *volatile *)&result = NULL;
}

CASE(thread)
{
    TEST("t", dependency_start());
}

CASE(opens_once)
{
    TEST("t", dependency_open(1));
}

static void open_each_time(void)
{
    dependency_open(0);
}

CASE(opens_under_our_once)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    TEST("t", pthread_once(&once, open_each_time));
}
