#include "render/prose.h"

#include <inttypes.h>

#include "render/group.h"
#include "render/words.h"
#include "symbols/source.h"

const char *frame_position(struct checkout *checkout, const struct frame *frame)
{
    const char *path = checkout_path(checkout, frame);

    if (frame->file && frame->line)
        return format("%s:%u", path ? path : frame->file, frame->line);
    return format("%s+0x%" PRIx64, frame->module ? path_base(frame->module) : "", frame->offset);
}

const char *finding_title(struct checkout *checkout, const struct finding *finding)
{
    const struct frame *frame = checkout_best_frame(checkout, finding->stack);

    return format(
        "%s: %s%s", problems[finding->problem].name, finding_quantity(finding),
        frame ? format(" in %s (%s)", frame->name ? frame->name : "??", frame_position(checkout, frame))
              : "");
}

static struct view plain_view(const struct view *view)
{
    struct view plain = *view;

    plain.colored = false;
    plain.quotes = true;
    return plain;
}

static struct finding *in_checkout(struct checkout *checkout, const struct finding *finding)
{
    struct finding here = *finding;

    here.stack = checkout_stack(checkout, finding->stack);
    here.related = (struct list){0};
    FOR_EACH(const struct related *, related, finding->related) {
        struct related *copy = COPY(*related);

        copy->stack = checkout_stack(checkout, related->stack);
        list_add(&here.related, copy);
    }
    return COPY(here);
}

const char *group_text(struct checkout *checkout, const struct view *view, const struct group *group)
{
    struct view plain = plain_view(view);
    struct group here = {*in_checkout(checkout, &group->sum), .tests = group->tests, group->cause};
    struct capture capture;
    struct page page = page_for(capture_begin(&capture), &plain);

    FOR_EACH(const struct finding *, finding, group->findings)
        list_add(&here.findings, in_checkout(checkout, finding));
    page.directory = source_root();
    page_group(&page, &here, 0);
    return capture_text(&capture);
}

const char *finding_text(struct checkout *checkout, const struct view *view, const struct finding *finding)
{
    return group_text(checkout, view, group_of_one(finding));
}

const char *result_text(const struct result *result, const struct view *view)
{
    struct view plain = plain_view(view);
    struct capture capture;

    (result->has_postmortems ? render_postmortem : render_text)(capture_begin(&capture), result, &plain);
    return capture_text(&capture);
}

void markup_print(FILE *out, const char *text)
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
        size_t i = 0;

        while (i < COUNT(escapes) && !text_starts(text, escapes[i][0]))
            i++;
        if (i < COUNT(escapes)) {
            fputs(escapes[i][1], out);
            text += strlen(escapes[i][0]);
        } else {
            size_t plain = 1 + strcspn(text + 1, "&<>\"\xef[");
            fwrite(text, 1, plain, out);
            text += plain;
        }
    }
}
