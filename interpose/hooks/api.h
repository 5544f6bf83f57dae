/* The exported interface: the functions behind leaktrail.h, and those for test-runner adapters, which
 * docs/guides/runners.md describes. A scope's id is zero when nothing is being recorded. */
#pragma once

#include "core/guard.h"

LT_EXPORT void leaktrail_test_begin(const char *name);
LT_EXPORT void leaktrail_test_end(void);
LT_EXPORT int leaktrail_test_again(void);
LT_EXPORT void leaktrail_allow_begin(const char *kinds, const char *reason);
LT_EXPORT void leaktrail_allow_end(void);
LT_EXPORT uint64_t leaktrail_scope_begin(const char *name, int is_fixture);
LT_EXPORT void leaktrail_scope_suspend(uint64_t id);
LT_EXPORT void leaktrail_scope_teardown(uint64_t id);
LT_EXPORT int leaktrail_scope_held(uint64_t id);
LT_EXPORT void leaktrail_scope_collecting(uint64_t id, int collecting);
LT_EXPORT void leaktrail_scope_end(uint64_t id, int outcome);
LT_EXPORT int leaktrail_other_threads(void);
LT_EXPORT void leaktrail_adapter_failed(const char *reason);
