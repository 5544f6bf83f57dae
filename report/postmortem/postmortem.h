/* The state of one process at its end, for `leaktrail postmortem`. */
#pragma once

#include "account/account.h"

/* Adds it to the result, if the policy asks for that. */
void postmortem_examine(const struct account *account);
/* What it still held, as findings, largest first. */
struct list postmortem_held(const struct account *account);
/* Its last acquisitions and releases, as steps, oldest first. */
struct list postmortem_timeline(const struct account *account);
