/* GitHub's Markdown. Whatever comes from a run is written as code, since escapes do not stop mentions, issue
 * numbers or emoji names from being taken for what they look like. */
#include "base/text.h"
#include "render/prose.h"
#include "render/words.h"

/* A comment on a pull request may have 65,536 characters, and a job summary 1 MiB. The parts below cannot
 * spend more than this between them, which leaves room for the lines that say what they left out. */
enum {
    REMARK_BYTES = 4000, /* for each of the three sorts */
    TABLE_BYTES = 14000,
    DETAIL_BYTES = 22000,
    POSTMORTEM_BYTES = 10000,
    FINDING_BYTES = 4000,
    REMARK_TEXT_BYTES = 1500,
    CELL_BYTES = 200,
    LINE_BYTES = 500,
    MAX_ROWS = 50,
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

static const char *row_of(struct document *document, const struct finding *finding, bool has_status)
{
    const struct frame *frame = checkout_best_frame(&document->checkout, finding->stack);
    const char *status = finding_is_note(finding) ? "note"
                         : !finding->status       ? "**fails**"
                         : finding->fails         ? format("**%s**", status_name(finding->status))
                                                  : status_name(finding->status);

    return format("| %s%s | %s | %s%s | %s |\n", has_status ? format("%s | ", status) : "",
                  finding->test ? cell(finding->test) : test_text(NULL), problems[finding->problem].name,
                  finding_quantity(finding),
                  finding->ranks.count ? format(", on %s", text_counted(finding->ranks.count, "rank")) : "",
                  cell(frame ? frame_position(&document->checkout, frame) : finding->site->text));
}

static void leave_out_findings(struct document *document, const struct list *findings, size_t shown)
{
    size_t failing = 0;

    FOR_EACH(const struct finding *, finding, *findings)
        failing += finding_at >= shown && finding->fails;
    if (failing)
        list_add(&document->left_out, format("%zu more that fail", failing));
    if (findings->count > shown + failing)
        list_add(&document->left_out, format("%zu more that do not fail", findings->count - shown - failing));
}

/* Returns how many have a row. */
static size_t print_table(struct document *document, const struct list *findings)
{
    size_t room = TABLE_BYTES, shown = 0;
    bool has_status = false;

    FOR_EACH(const struct finding *, finding, *findings)
        has_status |= finding->status || !finding->fails;
    fprintf(document->out, "\n| %sTest | Problem | Resources | Where |\n|%s---|---|---|---|\n",
            has_status ? "Status | " : "", has_status ? "---|" : "");
    while (shown < findings->count && shown < MAX_ROWS &&
           print_if_room(document, &room, row_of(document, findings->items[shown], has_status)))
        shown++;
    leave_out_findings(document, findings, shown);
    return shown;
}

static void print_details(struct document *document, const struct list *findings)
{
    const struct finding *previous = NULL;
    size_t room = DETAIL_BYTES;

    fprintf(document->out, "\n<details%s><summary>Stacks</summary>\n",
            findings->count <= OPEN_FINDINGS ? " open" : "");
    FOR_EACH(const struct finding *, finding, *findings) {
        const char *heading = previous && previous->test == finding->test ? ""
                              : finding->test ? format("\n%s\n", span(finding->test, LINE_BYTES, false))
                                              : format("\n%s\n", test_text(NULL));
        const char *text = finding_text(&document->checkout, document->view, finding);

        if (!print_if_room(document, &room, format("%s\n%s", heading, block(text, FINDING_BYTES)))) {
            list_add(&document->left_out, format("the stacks of %s in the table",
                                                 text_counted(findings->count - finding_at, "row")));
            break;
        }
        previous = finding;
    }
    fputs("\n</details>\n", document->out);
}

static void print_findings(struct document *document, const struct result *result)
{
    struct list sorted = findings_urgent_first(&result->findings), listed = {0}, detailed = {0};

    FOR_EACH(const struct finding *, finding, sorted)
        if (document->view->all || (finding->status != KNOWN && !finding_is_minor(finding)))
            list_add(&listed, finding);
    if (!listed.count)
        return;
    size_t rows = print_table(document, &listed);
    FOR_EACH(const struct finding *, finding, listed)
        if (finding_at < rows && finding->status != FIXED)
            list_add(&detailed, finding);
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
    if (document.left_out.count)
        fprintf(out, "\n**Left out for lack of room:** %s. The `html` and `json` formats have everything.\n",
                text_join(&document.left_out, ", "));
}
