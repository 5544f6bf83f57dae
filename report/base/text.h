#pragma once

#include <stdio.h>

#include "base/list.h"

__attribute__((format(printf, 1, 2), returns_nonnull)) char *format(const char *pattern, ...);
__attribute__((returns_nonnull)) char *copy_text(const char *text, size_t length);
char *join(const struct list *texts, size_t count, const char *separator);

/* The one copy of a text, as valid UTF-8 with other bytes written \xNN. Such copies compare by pointer.
 * NULL stays NULL. */
const char *intern(const char *text);
/* Safe to print on a terminal: control characters are written \xNN too. */
const char *printable(const char *text);
/* NULL stays NULL. */
const char *lower_case(const char *text);
/* One word for a POSIX shell. */
const char *shell_word(const char *text);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
const char *base_name(const char *path);
/* What comes before that: empty, or with its slash. */
const char *directory_of(const char *path);
/* LeakSanitizer's patterns: any part of the text, with * for any run and ^ and $ for its ends. */
bool matches_pattern(const char *pattern, const char *text);
/* strcmp(), with NULL first. */
int compare_texts(const char *a, const char *b);
void sort_texts(struct list *texts);
/* "512 bytes", "1.5 MB" */
const char *size_text(unsigned long long bytes);
/* "1 test", "2 tests" */
const char *counted(unsigned long long count, const char *noun);

/* Collects what is printed to a stream. */
struct capture {
    FILE *stream;
    char *bytes;
    size_t size;
};

FILE *begin_capture(struct capture *capture);
const char *captured_text(struct capture *capture);
/* The same for a large text, which the caller frees. */
char *end_capture(struct capture *capture);
