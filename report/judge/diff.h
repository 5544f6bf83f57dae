/* Compares findings with a baseline's entries. */
#ifndef DIFF_H
#define DIFF_H

#include "result.h"

/* Sets each finding's `accepted` from the entries of its own test. */
void match_in_place(const struct list *findings, const struct list *entries);

/* Gives each finding a status, lets the accepted ones pass, and adds those that are fixed. */
void compare_with_baseline(struct result *result, const struct list *entries);

#endif
