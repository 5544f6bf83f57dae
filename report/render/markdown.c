/* GitHub's Markdown. Whatever comes from a run is written as code, since escapes do not stop mentions, issue
 * numbers or emoji names from being taken for what they look like. */
#include "base/text.h"
#include "render/group.h"
#include "render/prose.h"
#include "render/words.h"

/* A comment on a pull request may have 65,536 characters, and a job summary 1 MiB. The parts below cannot
 * spend more than this between them, which leaves room for the lines that say what they left out. */
enum {
    REMARK_BYTES = 3500, /* for each of the four sorts */
    TABLE_BYTES = 14000,
    DETAIL_BYTES = 22000,
    POSTMORTEM_BYTES = 10000,
    FINDING_BYTES = 4000,
    REMARK_TEXT_BYTES = 1500,
    CELL_BYTES = 200,
    LINE_BYTES = 500,
    MAX_ROWS = 50, /* unless more than that fail */
    OPEN_FINDINGS = 5,
};

struct document {
    FILE *out;
    const struct view *view;
    struct checkout checkout;
    struct list left_out;
};

/* Text that cannot end the code that it is in: it has no two backticks in a row, and no backslash before a
 * bar, which renderers read in different ways. It is cut at about `limit` bytes. */
static const char *inert(const char *text, size_t limit, bool in_table)
{
    char *safe = memory_allocate(limit + 16), *end = safe;

    for (text = text_printable(text); *text; text++) {
        if ((size_t)(end - safe) >= limit && (*text & 0xc0) != 0x80) {
            stpcpy(end, "…");
            break;
        }
        if (*text == '`' && end > safe && end[-1] == '`')
            end = stpcpy(end, "\\x60");
        else if (in_table && *text == '\\' && text[1] == '|')
            end = stpcpy(end, "\\x5c");
        else if (in_table && *text == '|')
            end = stpcpy(end, "\\|");
        else
            *end++ = *text;
    }
    return safe;
}

static const char *span(const char *text, size_t limit, bool in_table)
{
    text = inert(text, limit, in_table);
    if (!*text)
        return "";
    return strchr(text, '`') || *text == ' ' ? format("`` %s ``", text) : format("`%s`", text);
}

static const char *cell(const char *text)
{
    return span(text, CELL_BYTES, true);
}

/* As many of the lines as fit. */
static const char *block(const char *text, size_t limit)
{
    struct list lines = {0};
    size_t size = 0;

    while (*text) {
        size_t length = strcspn(text, "\n");
        const char *safe = inert(text_copy(text, length), LINE_BYTES, false);

        if ((size += strlen(safe) + 1) > limit) {
            list_add(&lines, "… (cut here)");
            break;
        }
        list_add(&lines, safe);
        text += length + (text[length] != '\0');
    }
    return format("```text\n%s\n```\n", text_join(&lines, "\n"));
}

static bool print_if_room(struct document *document, size_t *room, const char *text)
{
    if (strlen(text) > *room)
        return false;
    *room -= strlen(text);
    fputs(text, document->out);
    return true;
}

static void print_remark_list(struct document *document, const char *heading, const char *noun,
                              const struct list *remarks)
{
    size_t room = REMARK_BYTES;

    if (remarks->count)
        fprintf(document->out, "\n### %s\n\n", heading);
    FOR_EACH(const struct remark *, remark, *remarks) {
        if (!print_if_room(document, &room,
                           format("- %s\n  - Remedy: %s\n", span(remark->cause, REMARK_TEXT_BYTES, false),
                                  span(remark->remedy, REMARK_TEXT_BYTES, false)))) {
            list_add(&document->left_out, text_counted(remarks->count - remark_at, noun));
            break;
        }
    }
}

static const char *row_of(struct document *document, const struct group *group, bool has_status)
{
    const struct finding *finding = &group->sum;
    const struct frame *frame = checkout_best_frame(&document->checkout, finding->stack);
    const char *status = finding_is_note(finding) ? "note"
                         : !finding->status       ? "**fails**"
                         : finding->fails         ? format("**%s**", status_name(finding->status))
                                                  : status_name(finding->status);

    return format("| %s%s%s | %s | %s%s | %s |\n", has_status ? format("%s | ", status) : "",
                  finding->test ? cell(finding->test) : test_text(NULL),
                  group->tests.count > 1 ? format(" and %zu more", group->tests.count - 1) : "",
                  problems[finding->problem].name, finding_quantity(finding),
                  finding->ranks.count ? format(", on %s", text_counted(finding->ranks.count, "rank")) : "",
                  cell(frame ? frame_position(&document->checkout, frame) : finding->site->text));
}

static void leave_out_findings(struct document *document, const struct list *groups, size_t shown)
{
    size_t counts[2] = {0};

    FOR_EACH(const struct group *, group, *groups)
        counts[group->sum.fails] += group_at < shown ? 0 : group->findings.count;
    if (counts[true])
        list_add(&document->left_out, format("%zu more that fail", counts[true]));
    if (counts[false])
        list_add(&document->left_out, format("%zu more that do not fail", counts[false]));
}

/* Returns how many have a row. */
static size_t print_table(struct document *document, const struct list *groups)
{
    size_t room = TABLE_BYTES, shown = 0;
    bool has_status = false;

    FOR_EACH(const struct group *, group, *groups)
        has_status |= group->sum.status || !group->sum.fails;
    fprintf(document->out, "\n| %sTest | Problem | Resources | Where |\n|%s---|---|---|---|\n",
            has_status ? "Status | " : "", has_status ? "---|" : "");
    while (shown < groups->count &&
           (shown < MAX_ROWS || ((const struct group *)groups->items[shown])->sum.fails) &&
           print_if_room(document, &room, row_of(document, groups->items[shown], has_status)))
        shown++;
    leave_out_findings(document, groups, shown);
    return shown;
}

static const char *heading_of(const struct group *group)
{
    if (group->cause->tests.count > 1)
        return format("%s with one cause", text_counted(group->cause->tests.count, "test"));
    return group->sum.test ? span(group->sum.test, LINE_BYTES, false) : test_text(NULL);
}

static void print_details(struct document *document, const struct list *groups)
{
    const struct cause *previous = NULL;
    size_t room = DETAIL_BYTES;

    fprintf(document->out, "\n<details%s><summary>Stacks</summary>\n",
            groups->count <= OPEN_FINDINGS ? " open" : "");
    FOR_EACH(const struct group *, group, *groups) {
        bool follows = previous &&
                       (previous == group->cause || (previous->tests.count + group->cause->tests.count == 2 &&
                                                     previous->tests.items[0] == group->sum.test));
        const char *text = group_text(&document->checkout, document->view, group);

        if (!print_if_room(document, &room,
                           format("%s\n%s", follows ? "" : format("\n%s\n", heading_of(group)),
                                  block(text, FINDING_BYTES)))) {
            list_add(&document->left_out,
                     format("the stacks of %s in the table", text_counted(groups->count - group_at, "row")));
            break;
        }
        previous = group->cause;
    }
    fputs("\n</details>\n", document->out);
}

static void print_findings(struct document *document, const struct result *result)
{
    struct list listed = {0}, detailed = {0};

    FOR_EACH(const struct finding *, finding, result->findings)
        if (document->view->all || (finding->status != KNOWN && !finding_is_minor(finding)))
            list_add(&listed, finding);
    if (!listed.count)
        return;
    const struct list groups = entries_of(&listed, document->view);
    size_t rows = print_table(document, &groups);
    FOR_EACH(const struct group *, group, groups)
        if (group_at < rows && group->sum.status != FIXED)
            list_add(&detailed, group);
    if (detailed.count)
        print_details(document, &detailed);
}

/* It can name kinds by pattern, and what the report was narrowed to. */
static const char *extent_of(const struct result *result)
{
    const char *extent = result_extent(result);

    return extent[strspn(extent, "0123456789abcdefghijklmnopqrstuvwxyz, -")] ? span(extent, LINE_BYTES, false)
                                                                             : extent;
}

void render_markdown(FILE *out, const struct result *result, const struct view *view)
{
    static const char *const marks[] = {[CLEAN] = "✅", [FINDINGS] = "❌", [UNJUDGED] = "⚠️"};
    struct document document = {out, view, .checkout = checkout_find(result)};
    const char *not_failing = result_not_failing(result);

    fprintf(out, "## %s leaktrail: %s\n\n", marks[verdict_of(result)], verdict_text(result));
    if (result->unjudged.count)
        fputs("**This is not a pass.** There may be findings that are not listed here.", out);
    else
        fprintf(out, "%s.", extent_of(result));
    fprintf(out, "%s\n", not_failing ? format(" Not failing: %s.", not_failing) : "");
    print_remark_list(&document, "Causes", "more cause", &result->unjudged);
    print_findings(&document, result);
    if (result->has_postmortems)
        fprintf(out, "\n### Postmortem\n\n%s", block(result_text(result, view), POSTMORTEM_BYTES));
    print_remark_list(&document, "Unwatched", "more unwatched program", &result->unwatched);
    print_remark_list(&document, "Warnings", "more warning", &result->warnings);
    print_remark_list(&document, "Unused", "more unused rule", &result->unused);
    if (document.left_out.count)
        fprintf(out, "\n**Left out for lack of room:** %s. The `html` and `json` formats have everything.\n",
                text_join(&document.left_out, ", "));
}
