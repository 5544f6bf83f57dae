/* A dump describes a resource only in words, such as "/tmp/x", "TCP socket at 127.0.0.1:80" or "a FILE owned
 * it: /tmp/x". This is the one place that reads them. */
#pragma once

#include <stdbool.h>

struct target {
    const char *text;
    const char *type; /* what stays the same from run to run: "file", "TCP socket" */
    const char *path; /* if it is a file; else NULL */
    bool lists_fds;   /* it is a directory such as /proc/self/fd, whoever owned it */
};

struct target target_parse(const char *detail);
/* For what has no description in the dump, such as a heap block. */
struct target target_named(const char *text);
