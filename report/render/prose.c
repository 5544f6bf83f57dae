#include "render/prose.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "symbols/source.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[CLEAN] = "clean", [FINDINGS] = "findings", [UNJUDGED] = "unjudged"};

    return names[verdict];
}

const char *headline_text(const struct result *result)
{
    return result->obstacles.count ? verdict_text(result)
                                   : format("%s (%s)", verdict_text(result), extent_text(result));
}

const char *quantity_text(const struct finding *finding)
{
    if (finding->status == FIXED)
        return finding->kind;
    return finding->bytes ? format("%s, %s", amount_text(finding), size_text(finding->bytes))
                          : amount_text(finding);
}

const char *position_text(struct checkout *checkout, const struct frame *frame)
{
    const char *path = path_in_checkout(checkout, frame);

    if (frame->file && frame->line)
        return format("%s:%u", path ? path : frame->file, frame->line);
    return format("%s+0x%" PRIx64, frame->module ? base_name(frame->module) : "", frame->offset);
}

const char *title_text(struct checkout *checkout, const struct finding *finding)
{
    const struct frame *frame = telling_frame(checkout, finding->stack);

    return format(
        "%s: %s%s", problem_names[finding->problem], quantity_text(finding),
        frame ? format(" in %s (%s)", frame->name ? frame->name : "??", position_text(checkout, frame)) : "");
}

const char *stack_role(const struct finding *finding)
{
    const struct related *related;

    if (finding->problem == CRASH || finding->problem == HANG)
        return "stopped at";
    /* What was never acquired has the stack of its release. */
    FOR_EACH(related, finding->related)
        if (finding->problem == INVALID_RELEASE && related->stack == finding->stack)
            return "released at";
    return finding->problem == FAILED_ACQUIRE ? "failed at" : "acquired at";
}

const char *not_failing_text(const struct result *result)
{
    size_t by_status[FIXED + 1] = {0}, notes = 0;
    const struct finding *finding;
    const struct hidden *hidden;
    struct list parts = {0};
    uint64_t suppressed = 0;

    FOR_EACH(finding, result->findings) {
        by_status[finding->status]++;
        notes += !finding->fails && finding->status <= GROWN;
    }
    FOR_EACH(hidden, result->hidden)
        suppressed += hidden->count;
    for (enum status status = KNOWN; status <= FIXED; status++)
        if (by_status[status])
            list_add(&parts, format("%zu %s", by_status[status], status_name(status)));
    if (notes)
        list_add(&parts, counted(notes, "note"));
    if (suppressed)
        list_add(&parts, format("%" PRIu64 " suppressed", suppressed));
    return parts.count ? join(&parts, parts.count, ", ") : NULL;
}

bool is_minor(const struct finding *finding)
{
    return !finding->fails && finding->status <= GROWN && !finding->always_shown;
}

struct capture {
    FILE *stream;
    char *bytes;
    size_t size;
};

static FILE *begin_capture(struct capture *capture)
{
    capture->stream = open_memstream(&capture->bytes, &capture->size);
    if (!capture->stream)
        out_of_memory();
    return capture->stream;
}

static const char *end_capture(struct capture *capture)
{
    const char *text;

    if (ferror(capture->stream) || fclose(capture->stream) != 0 || !capture->bytes)
        out_of_memory();
    text = copy_text(capture->bytes, capture->size);
    free(capture->bytes);
    return text;
}

static struct view plain_view(const struct view *view)
{
    struct view plain = *view;

    plain.colored = false;
    plain.quotes = true;
    return plain;
}

const char *finding_text(struct checkout *checkout, const struct view *view, const struct finding *finding)
{
    struct view plain = plain_view(view);
    struct finding here = *finding;
    const struct related *related;
    struct capture capture;
    struct page page;

    here.stack = stack_in_checkout(checkout, finding->stack);
    here.related = (struct list){0};
    FOR_EACH(related, finding->related) {
        struct related *copy = memcpy(NEW(struct related), related, sizeof *copy);

        copy->stack = stack_in_checkout(checkout, related->stack);
        list_add(&here.related, copy);
    }
    page = page_for(begin_capture(&capture), &plain);
    page.directory = source_root();
    print_finding(&page, &here, 0);
    return end_capture(&capture);
}

const char *report_text(const struct result *result, const struct view *view)
{
    struct view plain = plain_view(view);
    struct capture capture;

    (result->has_autopsies ? render_postmortem : render_text)(begin_capture(&capture), result, &plain);
    return end_capture(&capture);
}

void print_markup(FILE *out, const char *text)
{
    /* XML has no way to write U+FFFE and U+FFFF. GitLab and Jenkins would attach the file that is named. */
    static const char *const escapes[][2] = {{"&", "&amp;"},
                                             {"<", "&lt;"},
                                             {">", "&gt;"},
                                             {"\"", "&quot;"},
                                             {"\xef\xbf\xbe", "\\xef\\xbf\\xbe"},
                                             {"\xef\xbf\xbf", "\\xef\\xbf\\xbf"},
                                             {"[[ATTACHMENT", "[\\x5bATTACHMENT"}};

    while (*text) {
        size_t i = 0, plain;

        while (i < COUNT(escapes) && !starts_with(text, escapes[i][0]))
            i++;
        if (i < COUNT(escapes)) {
            fputs(escapes[i][1], out);
            text += strlen(escapes[i][0]);
        } else {
            plain = 1 + strcspn(text + 1, "&<>\"\xef[");
            fwrite(text, 1, plain, out);
            text += plain;
        }
    }
}
