/* The files and directories that a run has left, across its processes. */
#pragma once

#include "account/account.h"

/* Fills in each one's `around` and `contents`. */
void files_fold(const struct list *accounts);
/* Whether the test runner made it for the tests, and means it to stay. */
bool file_is_runners(const struct account *account, const struct history *history);
