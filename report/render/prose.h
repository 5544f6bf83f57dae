/* The text report's words as strings, for the formats that wrap them in markup. */
#pragma once

#include "model/cause.h"
#include "render/checkout.h"
#include "render/render.h"

/* "src/db.c:12", "libdb.so+0x1a2b" */
const char *frame_position(struct checkout *checkout, const struct frame *frame);
/* "leak: 2 fd in connect (src/db.c:12)" */
const char *finding_title(struct checkout *checkout, const struct finding *finding);

/* These have many lines, each of them printable. */
const char *finding_text(struct checkout *checkout, const struct view *view, const struct finding *finding);
const char *group_text(struct checkout *checkout, const struct view *view, const struct group *group);
const char *result_text(const struct result *result, const struct view *view);

/* As XML or HTML, in an element or an attribute. Line breaks are kept, so a name must be text_printable(). */
void markup_print(FILE *out, const char *text);
