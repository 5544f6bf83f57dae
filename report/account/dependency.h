/* Tells a leak that lies wholly inside a dependency from a resource that the dependency handed to the
 * project. */
#pragma once

#include "account/account.h"

/* For a candidate with its stack, which no tracked call owns. Gives it `inside` and an excuse if there is
 * evidence that the project could not have released it. Otherwise it gets `handed_by`, if a dependency
 * acquired it. */
void dependency_judge(const struct account *account, struct finding *finding, const struct target *target);
