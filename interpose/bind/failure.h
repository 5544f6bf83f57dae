#pragma once

#include "bind/hook.h"

/* If `leaktrail provoke` wants this call to fail, sets its result and errno, and returns true. Runs outside
 * the guard. */
bool lt_call_is_failed(struct lt_call *call);
