#pragma once

#include "os/image.h"

/* Stores a word in a loaded object, even in a read-only part. A failure is noted in the ledger. */
void lt_patch(const struct lt_image *image, uintptr_t *word, uintptr_t value);
/* The same for several words in one segment of our own. */
void lt_patch_each(const struct lt_image *image, uintptr_t *const *words, size_t count, uintptr_t value);

struct lt_redirection {
    uintptr_t real, hooked;
    const char *name; /* if set, other names for the same address are left alone */
    bool unbound_too; /* also a lazily bound call by that name, whose slot may not hold `real` yet */
};

/* Changes the object's references that the loader has resolved to `real`. */
void lt_redirect(const struct lt_image *image, const struct lt_redirection *redirections, size_t count);
/* The same in every loaded object. */
void lt_redirect_everywhere(const struct lt_redirection *redirections, size_t count);
