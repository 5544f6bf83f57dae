/* Lines of the project's source, for quoting.
 *
 * A dump or pack can name any file, and a report is often published. So a file is quoted only if it really
 * lies under the source root, has no hidden part in its path from there, and is named or begins like source
 * code. */
#pragma once

#include "model/frame.h"

#define SETTINGS_FILE "leaktrail.yaml"

/* The directory that was set; or else the nearest one at or above the current one that has a .git; or else
 * the current one. It is absolute, free of links, and ends in a slash. */
const char *source_root(void);
/* Returns NULL, or what is wrong with the directory. */
const char *source_set_root(const char *directory);
void source_forbid_quoting(void);

/* The line as the file has it now: interned, without the space around it, and cut if it is long. It may hold
 * control characters. NULL if it is blank or missing, or may not be quoted. */
const char *source_line(const struct frame *frame);
