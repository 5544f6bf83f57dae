#pragma once

#include <stdio.h>

#include "base/list.h"

__attribute__((format(printf, 1, 2), returns_nonnull)) char *format(const char *pattern, ...);
__attribute__((returns_nonnull)) char *text_copy(const char *text, size_t length);
char *text_join(const struct list *texts, const char *separator);

/* The one copy of a text, as valid UTF-8 with other bytes written \xNN. Such copies compare by pointer.
 * NULL stays NULL. */
const char *intern(const char *text);
/* Safe to print on a terminal: control characters are written \xNN too. NULL stays NULL. */
const char *text_printable(const char *text);
/* NULL stays NULL. */
const char *text_lower(const char *text);
/* One word for a POSIX shell. */
const char *text_for_shell(const char *text);

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
const char *path_base(const char *path);
/* What comes before that: empty, or with its slash. */
const char *path_directory(const char *path);
/* LeakSanitizer's patterns: any part of the text, with * for any run and ^ and $ for its ends. */
bool pattern_matches(const char *pattern, const char *text);
/* strcmp(), with NULL first. */
int text_compare(const char *a, const char *b);
void texts_sort(struct list *texts);
/* "512 bytes", "1.5 MB" */
const char *size_text(unsigned long long bytes);
/* "1 test", "2 tests" */
const char *text_counted(unsigned long long count, const char *noun);

/* Collects what is printed to a stream. */
struct capture {
    FILE *stream;
    char *bytes;
    size_t size;
};

FILE *capture_begin(struct capture *capture);
const char *capture_text(struct capture *capture);
/* The same for a large text, which the caller frees. */
char *capture_end(struct capture *capture);
