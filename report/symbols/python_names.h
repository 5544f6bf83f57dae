/* Names for Python's frames that are the same on every version, so that one baseline serves them all. */
#pragma once

#include "load/dump.h"

/* The qualified name, interned. 3.10 does not keep one, so there it is worked out from the source file. */
const char *python_name(const struct dump *dump, const struct lt_python_frame_record *frame,
                        struct list *warnings);
