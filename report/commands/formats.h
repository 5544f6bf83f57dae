/* The formats that --format and --write can name. */
#pragma once

#include "render/render.h"

/* Returns NULL, or what is wrong with the name. */
const char *format_parse(const char *name, renderer **render);
const char *format_names(void);
