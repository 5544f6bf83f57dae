/* One page that needs nothing else. The verdict and the text report are plain markup, for viewers that forbid
 * scripts. The scripts in html/ build the rest from data. */
#include "base/text.h"
#include "render/html_data.h"
#include "render/prose.h"
#include "render/words.h"

#define EMBED(symbol, file)                                                                                  \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"report/render/html/" file "\"\n"                   \
            ".byte 0\n.popsection");                                                                         \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses)   \
                                                                      */

EMBED(html_template, "page.html");
EMBED(html_style, "style.css");
EMBED(html_parts, "parts.js");
EMBED(html_plots, "plots.js");
EMBED(html_findings, "findings.js");
EMBED(html_postmortem, "postmortem.js");

enum {
    MAX_CAUSES = 20 /* the scripts list the rest */
};

static void print_name(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    markup_print(out, text_printable(text));
    fputs(after, out);
}

static void print_summary(FILE *out, const struct result *result)
{
    const char *not_failing = result_not_failing(result);

    print_name(out, "<p>",
               result->unjudged.count ? "This is not a pass. There may be findings that are not listed here"
                                      : result_extent(result),
               ".");
    fprintf(out, "%s</p>\n", not_failing ? format(" Not failing: %s.", not_failing) : "");
    FOR_EACH(const struct remark *, remark, result->unjudged) {
        if (remark_at == MAX_CAUSES) {
            fprintf(out, "<p>And %s, at the end of the page.</p>\n",
                    text_counted(result->unjudged.count - MAX_CAUSES, "more cause"));
            break;
        }
        print_name(out, "<p class=\"remark\"><b>", remark->cause, "</b>");
        print_name(out, "", remark->remedy, "</p>\n");
    }
}

/* Without a "<", nothing in it can end the script element or open a comment. */
static int write_data(const char *text, size_t size, void *out)
{
    const char *end = text + size;

    for (const char *mark; (mark = memchr(text, '<', (size_t)(end - text))); text = mark + 1) {
        fwrite(text, 1, (size_t)(mark - text), out);
        fputs("\\u003c", out);
    }
    fwrite(text, 1, (size_t)(end - text), out);
    return 0;
}

static void print_data(FILE *out, const struct result *result)
{
    json_t *data = html_data(result);

    json_dump_callback(data, write_data, out, JSON_COMPACT);
    json_decref(data);
}

static void fill(FILE *out, const char *slot, const struct result *result, const struct view *view)
{
    if (strcmp(slot, "verdict") == 0)
        fputs(verdict_name(verdict_of(result)), out);
    else if (strcmp(slot, "headline") == 0)
        print_name(out, "", verdict_text(result), "");
    else if (strcmp(slot, "summary") == 0)
        print_summary(out, result);
    else if (strcmp(slot, "text") == 0)
        markup_print(out, result_text(result, view));
    else if (strcmp(slot, "data") == 0)
        print_data(out, result);
    else if (strcmp(slot, "style") == 0)
        fputs(html_style, out);
    else if (strcmp(slot, "scripts") == 0)
        fprintf(out, "%s%s%s%s", html_parts, html_plots, html_findings, html_postmortem);
    else if (strcmp(slot, "version") == 0)
        fputs("leaktrail " LT_VERSION, out);
}

void render_html(FILE *out, const struct result *result, const struct view *view)
{
    const char *text = html_template;

    for (const char *slot; (slot = strstr(text, "{{")); text = strstr(slot, "}}") + 2) {
        fwrite(text, 1, (size_t)(slot - text), out);
        fill(out, text_copy(slot + 2, strcspn(slot + 2, "}")), result, view);
    }
    fputs(text, out);
}
