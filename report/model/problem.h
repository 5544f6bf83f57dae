/* The problems of problems.def. */
#pragma once

#include <stdbool.h>

enum problem {
#define LT_PROBLEM(constant, ...) constant,
#include "interpose/format/problems.def"
#undef LT_PROBLEM
    PROBLEMS
};

enum problem_trait {
    IS_HELD = 1,      /* a resource was kept too long, which leaktrail_allow and built-in rules can hide */
    IS_UNSETTLED = 2, /* while the process runs, one such problem may still turn into another */
    IS_WRONG_RELEASE = 4, /* whoever released it is at fault, so suppressions match that stack too */
    IS_FATAL = 8,         /* it ended a process, and no suppression hides it */
    IS_URGENT = 16,       /* it often causes other findings, so its test is listed first */
};

struct problem_info {
    const char *name;
    bool fails; /* by default */
    unsigned traits, rank;
    const char *stack, *title, *summary, *meaning, *help;
};

extern const struct problem_info problems[PROBLEMS];

/* Whether it has any of the traits. */
bool problem_is(enum problem problem, unsigned traits);
/* Returns PROBLEMS for an unknown name. */
enum problem problem_named(const char *name);
const char *problem_names(void);
/* A bit for each problem that fails by default. */
unsigned problem_defaults(void);
