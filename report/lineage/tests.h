/* The result's tests, and which execution of one each scope is. */
#pragma once

#include "lineage/process.h"

struct test_table {
    struct result *result;
    struct map attempts;
};

/* `repeat` counts the earlier scopes of that name in the process, and `time` is when this one began. */
struct attempt *tests_attempt(struct test_table *table, const struct dump *dump, const char *name,
                              uint64_t repeat, uint64_t time);
/* Gives each scope of the process its attempt, and adds its outcome and figures to its test. */
void tests_add_scopes(struct test_table *table, struct process *process);
