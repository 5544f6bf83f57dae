/* The text report's words as strings, for the formats that wrap them in markup. */
#pragma once

#include "render/checkout.h"
#include "render/page.h"

/* As in JSON. */
const char *verdict_name(enum verdict verdict);
/* "FAILED: 2 findings (4 tests, 1 process)" */
const char *headline_text(const struct result *result);
/* "2 fd", "1 heap block, 24 bytes" */
const char *quantity_text(const struct finding *finding);
/* "src/db.c:12", "libdb.so+0x1a2b" */
const char *position_text(struct checkout *checkout, const struct frame *frame);
/* "leak: 2 fd in connect (src/db.c:12)" */
const char *title_text(struct checkout *checkout, const struct finding *finding);
/* What the finding's own stack is, such as "acquired at". */
const char *stack_role(const struct finding *finding);
/* "2 known, 1 fixed, 5 notes, 3 suppressed", or NULL if everything fails. */
const char *not_failing_text(const struct result *result);
/* Whether it is a note of the sort that only --all lists. */
bool is_minor(const struct finding *finding);

/* These have many lines, each of them printable. */
const char *finding_text(struct checkout *checkout, const struct view *view, const struct finding *finding);
const char *report_text(const struct result *result, const struct view *view);

/* As XML or HTML, in an element or an attribute. Line breaks are kept, so a name must be printable(). */
void print_markup(FILE *out, const char *text);
