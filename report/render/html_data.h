/* What the page's scripts read. It is no public format. */
#pragma once

#include <jansson.h>

#include "model/result.h"

/* Every text in it is printable. Stacks and frames are stored once, and referred to by number. */
json_t *html_data(const struct result *result);
