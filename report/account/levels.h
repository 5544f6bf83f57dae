/* How much a process held as each of its tests ended. */
#pragma once

#include "account/account.h"

/* Raises `live` and `live_bytes` of the process's tests to what its ledger shows. */
void levels_measure(const struct account *account);
