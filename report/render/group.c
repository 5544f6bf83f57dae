#include "render/group.h"

#include "render/words.h"

enum {
    NAMED_OTHERS = 3,
};

struct list entries_of(const struct list *findings, const struct view *view)
{
    struct list groups = {0};

    if (!view->all)
        return groups_of(findings);
    const struct list sorted = findings_urgent_first(findings);
    FOR_EACH(const struct finding *, finding, sorted)
        list_add(&groups, group_of_one(finding));
    return groups;
}

const char *cause_heading(const struct page *page, const struct cause *cause)
{
    const struct finding *first = &((const struct group *)cause->groups.items[0])->sum;
    const struct frame *frame = stack_own_frame(first->stack);

    if (cause->tests.count == 1)
        return test_text(cause->tests.items[0]);
    return format("%s, from %s", text_counted(cause->tests.count, "test"),
                  frame ? page_frame_text(page, frame) : first->site->text);
}

static const struct frame *first_own_frame_not_in(const struct list *stack, const struct list *other)
{
    FOR_EACH(const struct frame *, frame, *stack) {
        bool is_shared = frame->origin != PROJECT;

        FOR_EACH(const struct frame *, known, *other)
            is_shared |= known->origin == PROJECT && known->file == frame->file &&
                         known->line == frame->line && known->name == frame->name;
        if (!is_shared)
            return frame;
    }
    return NULL;
}

/* Where a finding first parts from the one that is shown: in its own stack, or in that of a release. */
static const struct frame *difference(const struct finding *finding, const struct finding *shown)
{
    const struct frame *frame = first_own_frame_not_in(finding->stack, shown->stack);

    FOR_EACH(const struct related *, related, finding->related)
        if (!frame && related->agent == CODE && related_at < shown->related.count)
            frame = first_own_frame_not_in(related->stack,
                                           ((const struct related *)shown->related.items[related_at])->stack);
    return frame;
}

/* Those that differ in a new way come first: a wrapper around malloc is one cause, but its callers are many.
 */
static struct list most_different(const struct group *group)
{
    struct list novel = {0}, rest = {0};
    struct map seen = {0};

    FOR_EACH(const struct finding *, finding, group->findings) {
        const struct frame *frame = difference(finding, &group->sum);
        const char *place = frame ? intern(frame_place(frame)) : NULL;

        if (finding_at)
            list_add(place && MAP_ADD(&seen, place) ? &novel : &rest, finding);
        if (novel.count == NAMED_OTHERS)
            break;
    }
    list_add_all(&novel, &rest);
    return novel;
}

static void print_others(struct page *page, const struct group *group)
{
    struct list others = most_different(group), tests = {0};
    size_t named = MIN(others.count, (size_t)NAMED_OTHERS);

    list_add(&tests, group->sum.test);
    for (size_t i = 0; i < named; i++) {
        const struct finding *finding = others.items[i];
        const struct frame *frame = difference(finding, &group->sum);

        page_line(page, "    also %s%s%s", finding_amount(finding),
                  group->tests.count > 1 ? format(" in %s", test_text(finding->test)) : "",
                  frame ? format(", by way of %s", page_frame_text(page, frame))
                        : format(": %s", finding->detail));
        if (!list_has(&tests, finding->test))
            list_add(&tests, finding->test);
    }
    if (group->tests.count > tests.count)
        page_line(page, "    and in %s", text_counted(group->tests.count - tests.count, "more test"));
    else if (group->findings.count > named + 1)
        page_line(page, "    and %s", text_counted(group->findings.count - named - 1, "more finding"));
}

void page_group(struct page *page, const struct group *group, int depth)
{
    page_finding_head(page, &group->sum, depth, "");
    page->indent += 4 * depth;
    if (group->cause->tests.count > 1)
        page_line(page, "    %sin %s:", group->tests.count > 1 ? "for example " : "",
                  test_text(group->sum.test));
    page->indent -= 4 * depth;
    page_finding_body(page, &group->sum, depth);
    page->indent += 4 * depth;
    print_others(page, group);
    page->indent -= 4 * depth;
}

void page_group_briefly(struct page *page, const struct group *group)
{
    const struct finding *sum = &group->sum;

    page_finding_head(page, sum, 0,
                      format("%s, in %s",
                             sum->stack->count ? page_place(page, sum->stack) : format(" (%s)", sum->detail),
                             tests_text(&group->tests)));
}
