/* Judges dumps among which are runs with a failed call. What counts is what such a run has and the plain one
 * lacks. */
#pragma once

#include "account/policy.h"
#include "model/result.h"

typedef void judge_function(const struct list *dumps, const struct policy *policy, struct result *result);

bool provoked_is_among(const struct list *dumps);
/* `judge_run` gets the plain dumps, and then those of each run with a failed call. */
void provoked_combine(const struct list *dumps, const struct policy *policy, judge_function *judge_run,
                      struct result *result);
