/* Names for Python's frames that are the same on every version, so that one baseline serves them all. */
#pragma once

#include "load/dump.h"

/* The qualified name, interned. 3.10 does not keep one, so there it is worked out from the source file. */
const char *python_name(const struct dump *dump, const struct lt_python_frame_record *frame,
                        struct list *warnings);

/* From 3.12 on, a comprehension runs in the frame around it. Gives the name as it is there, or NULL if it is
 * a comprehension's own. */
const char *without_comprehensions(const char *name);

/* A site's names, without those that only some versions have. Older baselines have comprehensions too. */
struct list without_python_version(const struct list *names, size_t *acquirer, bool *loose);
