#pragma once

#include "os/image.h"

/* Stores a word in a loaded object, even in a read-only part. A failure is noted in the ledger. */
void lt_patch(const struct lt_image *image, uintptr_t *word, uintptr_t value);
