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

/* Gives the lines that are not blank, whatever ends them, from UTF-8 or UTF-16. An error starts with the
 * path, and the line if there is one. */
const char *read_lines(const char *path, struct list *lines);

/* A reader sees the old file or the new one, never a part. `mode` is for a new file, before the umask. */
const char *replace_file(const char *path, const char *bytes, size_t size, unsigned mode);
const char *append_to_file(const char *path, const char *bytes, size_t size);
bool same_file(const char *a, const char *b);
/* The same, for files that may not exist yet. */
bool same_place(const char *a, const char *b);

const char *make_directories(const char *path);
const char *temporary_directory(void);
