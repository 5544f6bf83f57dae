/* Prints findings that share a cause as one. */
#pragma once

#include "render/page.h"

/* The groups to list. With --all, each finding is one by itself, and they go test by test. */
struct list entries_of(const struct list *findings, const struct view *view);
/* The test's name, or "3 tests, from src/db.c:12" */
const char *cause_heading(const struct page *page, const struct cause *cause);
/* The first finding in full, with the amounts of all, and where a few of the others differ from it. */
void page_group(struct page *page, const struct group *group, int depth);
/* In one line, which needs no heading. */
void page_group_briefly(struct page *page, const struct group *group);
