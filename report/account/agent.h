/* Tells from a release's stack whether a line of code asked for it. */
#pragma once

#include "model/finding.h"

/* `may_be_finalizing` is for a release outside every scope, in a process whose Python frames can be read. */
enum agent agent_of(const struct list *stack, bool may_be_finalizing);
