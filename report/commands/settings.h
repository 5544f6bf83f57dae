/* leaktrail.yaml at the source root: the options that all of a project's commands must agree on. */
#pragma once

#include "base/list.h"

enum {
    SETTINGS_VERSION = 1
};

struct setting {
    const char *name;   /* an option's */
    const char *place;  /* "leaktrail.yaml:3" */
    struct list values; /* as that option takes them */
};

/* Without a file, there are none. Returns NULL, or an error that begins with its place. */
const char *settings_read(struct list *settings);
