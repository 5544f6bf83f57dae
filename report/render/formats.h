/* The formats that --format can name. */
#pragma once

#include "render/render.h"

struct output_format {
    const char *name;
    renderer *render;
};

renderer render_junit, render_sarif, render_markdown, render_html;

/* Returns NULL for an unknown name. */
const struct output_format *format_named(const char *name);
const char *format_names(void);
