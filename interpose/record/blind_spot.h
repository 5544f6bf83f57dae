/* Libraries that the program uses and we cannot watch. The command must not call such a process clean. */
#pragma once

#include "core/guard.h"

/* Runs inside the guard. Each is recorded once. */
void lt_blind_spot(enum lt_blind_spot_reason reason, enum lt_family family, const char *path);
