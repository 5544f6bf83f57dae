/* What the page's scripts read. It is no public format. */
#ifndef HTML_DATA_H
#define HTML_DATA_H

#include <jansson.h>

#include "result.h"

/* Every text in it is printable. Stacks and frames are stored once, and referred to by number. */
json_t *html_data(const struct result *result);

#endif
