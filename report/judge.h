/* From dumps to a result. */
#pragma once

#include "account/policy.h"
#include "model/result.h"

/* `result` may already have remarks from loading. */
void judge(const struct list *dumps, const struct policy *policy, struct result *result);
