/* What the text reports are made of: lines, stacks, findings and remarks. */
#pragma once

#include "base/text.h"
#include "model/cause.h"
#include "render/render.h"

enum {
    BRIEF_FRAMES = 4,
    BRIEF_RELATED_FRAMES = 2,
};

enum style {
    PLAIN,
    GOOD,
    BAD,
    DOUBTFUL,
    HEADING,
    QUOTED,
};

struct page {
    FILE *out;
    const struct view *view;
    const char *directory; /* the current one, with its slash */
    size_t lines;
    int indent;
    enum style style; /* of the next line alone */
    bool names_tests; /* findings are not under a heading for their test */
    const char *test; /* whose stacks are being printed */
};

struct page page_for(FILE *out, const struct view *view);
/* All text goes through here, so that no name can send a control sequence to the terminal. */
__attribute__((format(printf, 2, 3))) void page_line(struct page *page, const char *pattern, ...);
void page_blank(struct page *page);

/* Unless everything is wanted, up to `limit` of the project's own frames, and the test's own line. */
void page_stack(struct page *page, const struct list *stack, size_t limit);
/* For a thread that crashed or is stuck, where the innermost frames matter whoever's they are. */
void page_last_stack(struct page *page, const struct list *stack);
/* "connect (src/db.c:12)" */
const char *page_frame_text(const struct page *page, const struct frame *frame);
/* " at " and the most telling frame, or nothing. */
const char *page_place(const struct page *page, const struct list *stack);

/* The findings that are listed directly under one, or for NULL the roots. */
struct list *finding_branches(struct map *trees, const struct finding *finding);
/* `depth` is its place in an ownership tree. */
void page_finding(struct page *page, const struct finding *finding, int depth);
/* The same in two parts: its first line, and the rest. */
void page_finding_head(struct page *page, const struct finding *finding, int depth, const char *suffix);
void page_finding_body(struct page *page, const struct finding *finding, int depth);
void page_related(struct page *page, const struct finding *finding, const struct related *related);
/* Unless everything is wanted, or `whole` is set, only the first few. */
void page_remarks(struct page *page, const char *label, const struct list *remarks, bool whole);
