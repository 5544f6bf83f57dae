/* The moments at which a test runner changes the scope. leaktrail.h, the adapters and runners/ all come here,
 * from outside the guard. A scope's id is zero when nothing is being recorded. */
#pragma once

#include "core/guard.h"

enum lt_begin_trait {
    LT_BEGIN_FIXTURE = 1,
    LT_BEGIN_ROUND = 2, /* a test that has had this name before is being repeated */
    LT_BEGIN_ADDED = 4, /* it runs only because of --repeat */
};

uint64_t lt_boundary_begin(const char *name, unsigned traits);
/* A fixture's set-up is over. */
void lt_boundary_suspend(uint64_t id);
void lt_boundary_teardown(uint64_t id);
/* How many handles the scope holds, apart from private memory. */
int lt_boundary_count_held(uint64_t id);
void lt_boundary_end(uint64_t id, enum lt_outcome outcome);
void lt_boundary_end_innermost_test(void);
/* Ends a fixture whose objects live on until exit. What they release then is not late. */
void lt_boundary_hand_to_process(uint64_t id);

/* Spoils the dump: tests have run whose boundaries it lacks. */
void lt_adapter_failed(const char *reason);

/* The two ends of an allowance. Either text may be NULL. */
void lt_boundary_allow(const char *kinds, const char *reason);
void lt_boundary_end_allowing(void);
