#include "cases.h"

void *dependency_make(void);
int dependency_work(int amount);
void dependency_fill(void **result);
void dependency_start(void);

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
