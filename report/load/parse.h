/* Checks a dump's bytes, and indexes its records. */
#pragma once

#include "load/dump.h"

/* Each returns NULL, or what is wrong with the file. */
const char *dump_check_header(const struct lt_header *header, uint64_t file_size, bool *too_new);
/* `bytes` is 8-aligned, holds a header that has passed the check above, and stays in use. */
const char *dump_parse(struct dump *dump, char *bytes, bool *too_new);

/* Parsing cannot check an opening, which may be about another dump. */
bool dump_has_opening(const struct dump *dump, const struct lt_fd_origin *opening);
