/* The formats that --format can name. */
#ifndef FORMATS_H
#define FORMATS_H

#include "render/render.h"

struct output_format {
    const char *name;
    void (*render)(FILE *out, const struct result *result, const struct view *view);
};

/* Returns NULL for an unknown name. */
const struct output_format *format_named(const char *name);
const char *format_names(void);

#endif
