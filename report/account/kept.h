#pragma once

#include "account/account.h"

/* Sets `kept_bytes` in the result's tests. */
void kept_measure(const struct account *account);
