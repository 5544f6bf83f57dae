/* A task that nobody joins or waits for says that it is done a little before it ends. So that the verdict
 * does not depend on the scheduler, it is given the time to end before it is judged. */
#pragma once

#include <stdint.h>

/* Both are called outside the guard. The id of zero stands for the innermost test. */
void lt_grace_at_scope_end(uint64_t id);
void lt_grace_at_exit(void);
