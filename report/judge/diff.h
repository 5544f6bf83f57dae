/* Compares findings with a baseline's entries. */
#pragma once

#include "judge/baseline.h"

struct map tests_that_ran(const struct result *result);
/* Whether the result would have the entry's finding, if that were still there. */
bool was_put_to_test(const struct entry *entry, const struct map *ran, const struct result *result);

/* Sets each finding's `accepted` from the entries of its own test. */
void match_in_place(const struct list *findings, const struct list *entries);

/* Gives each finding a status, lets the accepted ones pass, and adds those that are fixed. */
void compare_with_baseline(struct result *result, const struct list *entries);
