/* The findings that the test runner has shown as its own failures, which `run` does not print again. The
 * runner hands back a receipt for each. They change no verdict. */
#pragma once

#include "model/finding.h"
#include "model/result.h"

/* Stays the same when a live handle is released, or its parent is, and so becomes another problem. */
uint64_t receipt_identity(const struct finding *finding);
const char *receipt_for(const struct finding *finding);
/* Reads and removes the receipts that were left for this process in the dump directory. */
void receipts_apply(struct result *result);
