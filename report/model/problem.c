#include "model/problem.h"

#include "base/text.h"

const struct problem_info problems[PROBLEMS] = {
#define FAILS true
#define NOTE false
#define LT_PROBLEM(constant, ...) {__VA_ARGS__},
#include "interpose/format/problems.def"
};

bool problem_is(enum problem problem, unsigned traits)
{
    return problems[problem].traits & traits;
}

enum problem problem_named(const char *name)
{
    enum problem problem = 0;

    while (problem < PROBLEMS && strcmp(problems[problem].name, name) != 0)
        problem++;
    return problem;
}

const char *problem_names(void)
{
    struct list names = {0};

    for (size_t i = 0; i < PROBLEMS; i++)
        list_add(&names, problems[i].name);
    return text_join(&names, ", ");
}

unsigned problem_defaults(void)
{
    unsigned failing = 0;

    for (unsigned i = 0; i < PROBLEMS; i++)
        failing |= (unsigned)problems[i].fails << i;
    return failing;
}
