/* Files that people edit. Errors are returned as text, and NULL means success. */
#pragma once

#include "base/list.h"

enum {
    MAX_TEXT_FILE_MB = 256,
    MAX_LINE_KB = 256
};

struct line {
    char *text; /* without the space around it */
    size_t number;
};

/* All of a file, with a zero after it. `size` may be NULL. */
const char *file_read(const char *path, char **bytes, size_t *size);
/* Gives the lines that are not blank, whatever ends them, from UTF-8 or UTF-16. An error starts with the
 * path, and the line if there is one. */
const char *file_read_lines(const char *path, struct list *lines);

/* A reader sees the old file or the new one, never a part. `mode` is for a new file, before the umask. */
const char *file_replace(const char *path, const char *bytes, size_t size, unsigned mode);
const char *file_append(const char *path, const char *bytes, size_t size);
bool file_is_same(const char *a, const char *b);
/* The same, for files that may not exist yet. */
bool path_is_same(const char *a, const char *b);

/* The names in it, sorted, that begin with `prefix` and are not hidden. Returns false, with errno set. */
bool directory_list(const char *path, const char *prefix, struct list *names);
const char *directory_make(const char *path);
/* The file that execvp() would choose, or else the name. */
const char *path_of_program(const char *name);
const char *directory_temporary(void);
