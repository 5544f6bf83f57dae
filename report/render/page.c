#include "render/page.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "account/candidate.h"
#include "render/words.h"
#include "symbols/origin.h"
#include "symbols/source.h"

enum {
    BRIEF_REMARKS = 3,
    BRIEF_RELATED = 8,
    BRIEF_OTHERS = 7,
    INNERMOST_FRAMES = 3,
    HARNESS_FRAMES = 3, /* main(), a loop over the tests, and the test */
};

struct page page_for(FILE *out, const struct view *view)
{
    char directory[PATH_MAX];

    return (struct page){out, view,
                         .directory = format("%s/", getcwd(directory, sizeof directory) ? directory : ".")};
}

void page_line(struct page *page, const char *pattern, ...)
{
    static const char *const codes[] = {
        [GOOD] = "32", [BAD] = "31", [DOUBTFUL] = "33", [HEADING] = "1", [QUOTED] = "36"};
    char text[8192];
    va_list arguments;

    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    if (page->view->colored && page->style)
        fprintf(page->out, "%*s\033[%sm%s\033[0m\n", page->indent, "", codes[page->style],
                text_printable(text));
    else
        fprintf(page->out, "%*s%s\n", page->indent, "", text_printable(text));
    page->style = PLAIN;
    page->lines++;
}

void page_blank(struct page *page)
{
    page_line(page, "%s", "");
}

const char *page_frame_text(const struct page *page, const struct frame *frame)
{
    const char *function = frame->python || !page->view->all ? frame->name : frame->function;
    const char *file = frame->file;

    if (file && text_starts(file, page->directory))
        file += strlen(page->directory);
    function = function ? function : "??";
    if (file && frame->line)
        return format("%s (%s:%u)", function, file, frame->line);
    return format("%s (%s+0x%" PRIx64 ")", function, frame->module ? path_base(frame->module) : "",
                  frame->offset);
}

/* The innermost of the project's frames is followed by its line of source. */
static void print_frame(struct page *page, const char *word, const struct list *stack, size_t index)
{
    const struct frame *frame = stack->items[index];
    const char *source;

    page_line(page, "      %s %s", word, page_frame_text(page, frame));
    if (!page->view->quotes || frame->origin != PROJECT)
        return;
    while (index-- > 0)
        if (((const struct frame *)stack->items[index])->origin == PROJECT)
            return;
    if ((source = source_line(frame))) {
        page->style = QUOTED;
        page_line(page, "         | %s", source);
    }
}

static bool has_origin(const struct list *stack, enum origin origin)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == origin)
            return true;
    return false;
}

static enum origin best_origin(const struct list *stack)
{
    return stack_own_frame(stack) ? stack_own_frame(stack)->origin : RUNNER;
}

static bool is_named_in(const struct frame *frame, const char *test)
{
    const char *name = frame->python ? frame->function : frame->name;

    for (const char *at = name && *name ? test : NULL; at && (at = strstr(at, name)); at++)
        if ((at == test || strchr(":./ ", at[-1])) && strchr("[( /", at[strlen(name)]))
            return true;
    return false;
}

/* The project's frames that may be the test's own line. It is the one with the test's name, or else the one
 * that the runner called. Where the program is its own runner, it is among the last few. */
static struct list test_frames(const struct list *stack, const char *test)
{
    struct list own = {0}, named = {0};
    size_t wanted = HARNESS_FRAMES;

    FOR_EACH(const struct frame *, frame, *stack) {
        if (own.count && frame_starts_tests(frame)) {
            wanted = 1;
            break;
        }
        if (frame->origin == PROJECT)
            list_add(&own, frame);
        if (frame->origin == PROJECT && !named.count && is_named_in(frame, test))
            list_add(&named, frame);
    }
    wanted = MIN(wanted, own.count);
    return named.count || !wanted ? named : (struct list){own.items + own.count - wanted, wanted, 0};
}

/* The project's own frames come first, then the library function that the first of them called. */
static void print_brief_stack(struct page *page, const struct list *stack, size_t limit)
{
    enum origin wanted = best_origin(stack);
    bool filtered = has_origin(stack, wanted);
    const struct frame *called = NULL;
    const struct list never_cut = test_frames(stack, page->test);
    struct list printed = {0};
    size_t shown = 0;
    bool has_gap = false;

    if (!filtered && has_origin(stack, INTERPRETER)) {
        page_line(page, "      in the Python interpreter, with no Python frame recorded");
        return;
    }
    FOR_EACH(const struct frame *, frame, *stack) {
        if (shown && frame_starts_tests(frame))
            break;
        if (filtered && frame->origin != wanted) {
            if (!shown && frame->origin != INTERPRETER && frame->name && *frame->name != '_')
                called = frame;
        } else if (shown < limit || (list_has(&never_cut, frame) && !list_has(&printed, frame))) {
            print_frame(page, !shown++ ? "at" : has_gap ? "... from" : "from", stack, frame_at);
            list_add(&printed, frame);
            has_gap = false;
        } else {
            has_gap = true;
        }
    }
    if (called && limit == BRIEF_FRAMES)
        page_line(page, "      through %s", page_frame_text(page, called));
}

void page_stack(struct page *page, const struct list *stack, size_t limit)
{
    if (!page->view->all)
        print_brief_stack(page, stack, limit);
    else
        for (size_t i = 0; i < stack->count; i++)
            print_frame(page, i ? "from" : "at", stack, i);
}

void page_last_stack(struct page *page, const struct list *stack)
{
    const struct list never_cut = test_frames(stack, page->test);
    size_t shown = 0, own = 0, last = 0;

    FOR_EACH(const struct frame *, frame, *stack) {
        bool is_own = frame->origin == PROJECT &&
                      (own++ < BRIEF_FRAMES || (list_has(&never_cut, frame) && frame != stack->items[last]));

        if (!page->view->all && own && frame_starts_tests(frame))
            break;
        if (!page->view->all && !is_own && (own || shown >= INNERMOST_FRAMES || (frame_at && !frame->name)))
            continue;
        print_frame(page, !shown++ ? "at" : frame_at == last + 1 ? "from" : "... from", stack, frame_at);
        last = frame_at;
    }
}

const char *page_place(const struct page *page, const struct list *stack)
{
    enum origin wanted = best_origin(stack);

    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == wanted)
            return format(" at %s", page_frame_text(page, frame));
    return has_origin(stack, INTERPRETER) ? " in the Python interpreter"
           : stack->count                 ? format(" at %s", page_frame_text(page, stack->items[0]))
                                          : "";
}

static const char *qualifiers(const struct finding *finding)
{
    struct list parts = finding_qualifiers(finding);

    return parts.count ? format(" [%s]", text_join(&parts, "; ")) : "";
}

/* Whether the project's code made the call, as in a destructor, and does not only run the runner. */
static bool has_own_release(const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == PROJECT || frame->origin == RUNNER)
            return frame->origin == PROJECT;
    return false;
}

void page_related(struct page *page, const struct finding *finding, const struct related *related)
{
    bool is_failed_call = finding->provoked && related->stack == finding->provoked->stack;

    page_line(page, "    %s", related_text(finding, related));
    page->test = related->test;
    if (related->agent != CODE && !page->view->all && !has_own_release(related->stack))
        return;
    if (related->stack != finding->stack || finding->problem != INVALID_RELEASE)
        page_stack(page, related->stack, is_failed_call ? SITE_NAMES : BRIEF_RELATED_FRAMES);
}

static void print_others(struct page *page, const struct finding *finding)
{
    size_t limit = page->view->all                                  ? SIZE_MAX
                   : lt_kind_has(finding->kind, LT_LIBRARY_OBJECTS) ? BRIEF_OTHERS
                                                                    : 0;

    FOR_EACH(const char *, other, finding->others)
        if (other_at < limit)
            page_line(page, "    and %s", other);
}

void page_finding_head(struct page *page, const struct finding *finding, int depth, const char *suffix)
{
    page->style = finding->fails ? BAD : status_is_accepted(finding->status) ? GOOD : DOUBTFUL;
    if (finding->status == FIXED) {
        page_line(page, "  %s: %s at %s [fixed]", problems[finding->problem].name,
                  lt_kind_name(finding->kind), finding->site->text);
        return;
    }
    page->indent += 4 * depth;
    page_line(page, "%s%s: %s%s%s%s%s", depth ? "> " : "  ", problems[finding->problem].name,
              finding_amount(finding),
              finding->bytes ? format(", %s", text_counted(finding->bytes, "byte")) : "",
              finding->owners.count
                  ? format(" (%s > %s)", text_join(&finding->owners, " > "), lt_kind_name(finding->kind))
                  : "",
              suffix, qualifiers(finding));
    page->indent -= 4 * depth;
}

void page_finding_body(struct page *page, const struct finding *finding, int depth)
{
    bool is_death = problem_is(finding->problem, IS_FATAL);

    if (finding->status == FIXED)
        return;
    page->indent += 4 * depth;
    page->test = finding->test;
    if (is_death)
        page_line(page, "    pid %d: %s", finding->pid, finding->detail);
    else if (finding->clauses.count)
        FOR_EACH(const char *, clause, finding->clauses)
            page_line(page, "    %s%s", clause, clause_at + 1 < finding->clauses.count ? ";" : "");
    else
        page_line(page, "    %s%s", finding->detail,
                  page->view->all || !finding->stack->count
                      ? format(", in %s (pid %d)", path_base(finding->program), finding->pid)
                      : "");
    print_others(page, finding);
    if (finding->held_by)
        page_line(page, "    %s", finding_holder(finding));
    if (is_death)
        page_last_stack(page, finding->stack);
    else if (finding->problem != OVER_LIMIT) /* its stack is that of its first related place */
        page_stack(page, finding->stack, depth ? BRIEF_RELATED_FRAMES : BRIEF_FRAMES);
    FOR_EACH(const struct related *, related, finding->related)
        if (page->view->all || related_at < BRIEF_RELATED)
            page_related(page, finding, related);
    if (finding->provoked && !depth)
        page_line(page, "    %s", finding_repetition(finding, &page->view->command));
    page->indent -= 4 * depth;
}

void page_finding(struct page *page, const struct finding *finding, int depth)
{
    page_finding_head(page, finding, depth,
                      page->names_tests && finding->test ? format(", from %s", finding->test) : "");
    page_finding_body(page, finding, depth);
}

void page_remarks(struct page *page, const char *label, const struct list *remarks, bool whole)
{
    size_t shown =
        page->view->all || whole || remarks->count <= BRIEF_REMARKS + 1 ? remarks->count : BRIEF_REMARKS;

    if (remarks->count)
        page_blank(page);
    for (size_t i = 0; i < shown; i++) {
        const struct remark *remark = remarks->items[i];

        page->style = DOUBTFUL;
        page_line(page, "%s: %s", label, remark->cause);
        if (i + 1 == shown || ((const struct remark *)remarks->items[i + 1])->remedy != remark->remedy)
            page_line(page, "  Remedy: %s", remark->remedy);
    }
    if (shown < remarks->count)
        page_line(page, "%s: and %zu more", label, remarks->count - shown);
}

struct list *finding_branches(struct map *trees, const struct finding *finding)
{
    return MAP_OBJECT(trees, finding, struct list);
}
