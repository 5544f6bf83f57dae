#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/text.h"
#include "render/render.h"
#include "symbols/origin.h"

enum {
    SCREEN_LINES = 30, /* no finding is begun after this many */
    BRIEF_FRAMES = 4,
    BRIEF_RELATED_FRAMES = 2,
    BRIEF_REMARKS = 3,
    BRIEF_RELATED = 6,
    BRIEF_OTHERS = 7,
};

struct page {
    FILE *out;
    const struct view *view;
    const char *directory; /* the current one, with its slash */
    size_t lines;
    int indent; /* grows with the depth in an ownership tree */
};

struct tally {
    size_t failing, notes, by_status[FIXED + 1];
};

/* All text goes through here, so that no name can send a control sequence to the terminal. */
__attribute__((format(printf, 2, 3))) static void line(struct page *page, const char *pattern, ...)
{
    char text[8192];
    va_list arguments;

    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    fprintf(page->out, "%*s%s\n", page->indent, "", printable(text));
    page->lines++;
}

static void blank_line(struct page *page)
{
    line(page, "%s", "");
}

static const char *frame_text(const struct page *page, const struct frame *frame)
{
    const char *function = frame->python || !page->view->all ? frame->name : frame->function;
    const char *file = frame->file;

    if (file && starts_with(file, page->directory))
        file += strlen(page->directory);
    function = function ? function : "??";
    if (file && frame->line)
        return format("%s (%s:%u)", function, file, frame->line);
    return format("%s (%s+0x%" PRIx64 ")", function, frame->module ? base_name(frame->module) : "",
                  frame->offset);
}

static bool has_origin(const struct list *stack, enum origin origin)
{
    const struct frame *frame;

    FOR_EACH(frame, *stack)
        if (frame->origin == origin)
            return true;
    return false;
}

/* The project's own frames come first, then the library function that the first of them called. */
static void print_brief_stack(struct page *page, const struct list *stack, size_t limit)
{
    enum origin wanted = has_origin(stack, PROJECT) ? PROJECT : has_origin(stack, SYSTEM) ? SYSTEM : RUNNER;
    bool filtered = has_origin(stack, wanted);
    const struct frame *frame, *called = NULL;
    size_t shown = 0;

    if (!filtered && has_origin(stack, INTERPRETER)) {
        line(page, "      in the Python interpreter, with no Python frame recorded");
        return;
    }
    FOR_EACH(frame, *stack) {
        if (shown && (shown == limit || starts_tests(frame)))
            break;
        if (!filtered || frame->origin == wanted)
            line(page, "      %s %s", shown++ ? "from" : "at", frame_text(page, frame));
        else if (!shown && frame->origin != INTERPRETER && frame->name && *frame->name != '_')
            called = frame;
    }
    if (called && limit == BRIEF_FRAMES)
        line(page, "      through %s", frame_text(page, called));
}

static void print_stack(struct page *page, const struct list *stack, size_t limit)
{
    const struct frame *frame;

    if (!page->view->all)
        print_brief_stack(page, stack, limit);
    else
        FOR_EACH(frame, *stack)
            line(page, "      %s %s", frame_at ? "from" : "at", frame_text(page, frame));
}

static const char *test_text(const char *test)
{
    return test ? test : "(no named test)";
}

static const char *qualifiers(const struct finding *finding)
{
    struct list parts = {0};

    if (finding->status == GROWN)
        list_add(&parts, format("grown from %" PRIu64, finding->accepted));
    else if (finding->status == MOVED)
        list_add(&parts, format("moved from %s", test_text(finding->moved_from)));
    else if (finding->status)
        list_add(&parts, status_name(finding->status));
    if (finding->test_runs > 1)
        list_add(&parts, format("%zu of %zu runs", finding->runs, finding->test_runs));
    if (finding->outcome > LT_PASSED)
        list_add(&parts, format("test %s", outcome_name(finding->outcome)));
    if (!finding->fails && finding->status <= GROWN)
        list_add(&parts, finding->excuse ? format("a note, %s", finding->excuse) : "a note");
    return parts.count ? format(" [%s]", join(&parts, parts.count, "; ")) : "";
}

static void print_related(struct page *page, const struct finding *finding, const struct related *related)
{
    if (related->kind)
        line(page, "    %s %s%s%s: %s", related->role, related->kind,
             related->test == finding->test ? "" : " from ",
             related->test == finding->test ? ""
             : related->test                ? related->test
                                            : "outside any test",
             related->detail);
    else if (ends_with(related->role, " by"))
        line(page, "    %s %s", related->role,
             related->test                      ? related->test
             : finding->problem == LATE_RELEASE ? "code outside any test, such as shutdown"
                                                : "code outside any named test");
    else if (related->test == finding->test)
        line(page, "    %s", related->role);
    else
        line(page, "    %s %s %s", related->role, related->test ? "in" : "outside",
             related->test ? related->test : "any test");
    print_stack(page, related->stack, BRIEF_RELATED_FRAMES);
}

static bool is_fabric(const struct finding *finding)
{
    enum lt_kind kind = kind_named(finding->kind);

    return kind < LT_KIND_COUNT && lt_kind_family(kind) != LT_FAMILY_LIBC;
}

static void print_others(struct page *page, const struct finding *finding)
{
    size_t limit = page->view->all ? SIZE_MAX : is_fabric(finding) ? BRIEF_OTHERS : 0;
    const char *other;

    FOR_EACH(other, finding->others)
        if (other_at < limit)
            line(page, "    and %s", other);
}

static void print_finding(struct page *page, const struct finding *finding)
{
    const char *amount = strcmp(finding->kind, "heap") == 0
                             ? counted(finding->count, "heap block")
                             : format("%" PRIu64 " %s", finding->count, finding->kind);
    const struct related *related;

    if (finding->status == FIXED) {
        line(page, "  %s: %s at %s [fixed]", problem_names[finding->problem], finding->kind,
             finding->site->text);
        return;
    }
    line(page, "%s%s: %s%s%s%s%s", page->indent ? "> " : "  ", problem_names[finding->problem], amount,
         finding->bytes ? ", " : "", finding->bytes ? counted(finding->bytes, "byte") : "",
         finding->owners.count
             ? format(" (%s > %s)", join(&finding->owners, finding->owners.count, " > "), finding->kind)
             : "",
         qualifiers(finding));
    line(page, "    %s%s", finding->detail,
         page->view->all || !finding->stack->count
             ? format(", in %s (pid %d)", base_name(finding->program), finding->pid)
             : "");
    print_others(page, finding);
    print_stack(page, finding->stack, page->indent ? BRIEF_RELATED_FRAMES : BRIEF_FRAMES);
    FOR_EACH(related, finding->related)
        if (page->view->all || related_at < BRIEF_RELATED)
            print_related(page, finding, related);
}

static bool is_listed(const struct page *page, const struct finding *finding)
{
    return page->view->all || finding->fails || (finding->always_shown && finding->status <= GROWN);
}

/* The nearest finding above it in its ownership tree that is listed under the same test. */
static const struct finding *listed_under(const struct page *page, const struct finding *finding)
{
    const struct finding *above = finding->under;

    while (above &&
           !(is_listed(page, above) && above->test == finding->test && above->fails == finding->fails))
        above = above->under;
    return above;
}

static struct list *branches_of(struct map *trees, const struct finding *finding)
{
    return map_object(trees, &finding, sizeof(void *), sizeof(struct list));
}

/* Returns how many failing findings there was no room for. A tree that has begun gets twice the room. */
static size_t print_tree(struct page *page, struct map *trees, const struct finding *finding, bool has_room)
{
    const struct list *branches = branches_of(trees, finding);
    size_t left_out = !has_room && finding->fails;
    const struct finding *branch;

    if (has_room)
        print_finding(page, finding);
    page->indent += 4;
    FOR_EACH(branch, *branches)
        left_out += print_tree(page, trees, branch,
                               has_room && (page->view->all || page->lines < 2 * (size_t)SCREEN_LINES));
    page->indent -= 4;
    return left_out;
}

static size_t print_findings(struct page *page, const struct result *result)
{
    const struct finding *finding, *previous = NULL;
    struct map trees = {0};
    size_t left_out = 0;

    FOR_EACH(finding, result->findings)
        if (is_listed(page, finding))
            list_add(branches_of(&trees, listed_under(page, finding)), finding);
    FOR_EACH(finding, *branches_of(&trees, NULL)) {
        bool has_room = page->view->all || !previous || page->lines < SCREEN_LINES;

        if (has_room && (!previous || previous->test != finding->test)) {
            blank_line(page);
            line(page, "%s", test_text(finding->test));
        }
        left_out += print_tree(page, &trees, finding, has_room);
        previous = finding;
    }
    return left_out;
}

static void print_remarks(struct page *page, const char *label, const struct list *remarks)
{
    size_t shown = page->view->all || remarks->count <= BRIEF_REMARKS + 1 ? remarks->count : BRIEF_REMARKS;

    if (remarks->count)
        blank_line(page);
    for (size_t i = 0; i < shown; i++) {
        const struct remark *remark = remarks->items[i];

        line(page, "%s: %s", label, remark->cause);
        if (i + 1 == shown || ((const struct remark *)remarks->items[i + 1])->remedy != remark->remedy)
            line(page, "  Remedy: %s", remark->remedy);
    }
    if (shown < remarks->count)
        line(page, "%s: and %zu more", label, remarks->count - shown);
}

static struct tally count_findings(const struct result *result)
{
    const struct finding *finding;
    struct tally tally = {0};

    FOR_EACH(finding, result->findings) {
        if (finding->fails) {
            tally.failing++;
        } else if (finding->status > GROWN) {
            tally.by_status[finding->status]++;
        } else {
            tally.notes++;
        }
    }
    return tally;
}

static const char *kinds_left_out(const struct result *result)
{
    struct list names = {0};

    for (unsigned family = 0; family < LT_FAMILY_COUNT; family++) {
        bool whole = family != LT_FAMILY_LIBC && !lt_family_in(&result->kinds, family);

        if (whole)
            list_add(&names, family_pattern(family));
        for (unsigned kind = 0; !whole && kind < LT_KIND_COUNT; kind++)
            if (lt_kind_family(kind) == family && !lt_kind_in(&result->kinds, kind))
                list_add(&names, lt_kind_name(kind));
    }
    return names.count ? format("; without %s", join(&names, names.count, ", ")) : "";
}

static void print_verdict(struct page *page, const struct result *result, const struct tally *tally)
{
    const struct test *test;
    const char *extent;
    size_t tests = 0;

    FOR_EACH(test, result->tests)
        tests += test->name && !test->is_fixture;
    extent = format("%s, %s%s%s", counted(tests ? tests : 1, "test"), counted(result->processes, "process"),
                    result->runs > 1 ? format(", %zu runs", result->runs) : "", kinds_left_out(result));
    if (result->obstacles.count)
        line(page, "leaktrail: COULD NOT JUDGE");
    else if (tally->failing)
        line(page, "leaktrail: FAILED: %s%s (%s)", counted(tally->failing, "finding"),
             result->compared ? " beyond the baseline" : "", extent);
    else
        line(page, "leaktrail: clean%s (%s)", result->compared ? " against the baseline" : "", extent);
}

static void print_summary(struct page *page, const struct result *result, const struct tally *tally,
                          size_t left_out)
{
    const struct hidden *hidden;
    struct list parts = {0};
    uint64_t suppressed = 0;

    FOR_EACH(hidden, result->hidden)
        suppressed += hidden->count;
    if (left_out)
        list_add(&parts, format("%zu more that fail", left_out));
    for (enum status status = KNOWN; status <= FIXED; status++)
        if (tally->by_status[status])
            list_add(&parts, format("%zu %s", tally->by_status[status], status_name(status)));
    if (tally->notes)
        list_add(&parts, counted(tally->notes, "note"));
    if (suppressed)
        list_add(&parts, format("%" PRIu64 " suppressed", suppressed));
    if (parts.count && page->lines > 1)
        blank_line(page);
    if (parts.count)
        line(page, "%s: %s.", page->view->all ? "Not failing" : "Not shown", join(&parts, parts.count, ", "));
    if (page->view->all)
        FOR_EACH(hidden, result->hidden)
            line(page, "  %" PRIu64 " suppressed by %s%s%s", hidden->count, hidden->rule,
                 hidden->reason ? ", built in: " : "", hidden->reason ? hidden->reason : "");
}

static const char *words(const struct list *texts, bool are_paths)
{
    struct list quoted = {0};
    const char *text;

    list_add(&quoted, "");
    FOR_EACH(text, *texts)
        list_add(&quoted, shell_word(are_paths && *text == '-' ? format("./%s", text) : text));
    return join(&quoted, quoted.count, " ");
}

static void print_next(struct page *page, const struct result *result, const struct tally *tally)
{
    const struct view *view = page->view;
    const char *dumps = format("%s%s", words(&view->paths, true), words(&view->options, false));
    const char *baseline = shell_word(view->baseline ? view->baseline : "leaktrail-baseline.jsonl");

    if (!view->paths.count || !result->findings.count)
        return;
    if (!view->all && view->baseline)
        line(page, "To see everything: leaktrail diff%s --baseline %s --all", dumps, baseline);
    else if (!view->all)
        line(page, "To see everything: leaktrail report%s --all", dumps);
    if (!result->obstacles.count && (tally->failing || tally->by_status[FIXED]))
        line(page, "To %s: leaktrail baseline%s -o %s",
             tally->failing ? "accept these for now" : "drop the fixed ones", dumps, baseline);
}

void render_text(FILE *out, const struct result *result, const struct view *view)
{
    char directory[PATH_MAX];
    struct page page = {out, view, format("%s/", getcwd(directory, sizeof directory) ? directory : "."), 0,
                        0};
    struct tally tally = count_findings(result);
    size_t left_out;

    print_verdict(&page, result, &tally);
    print_remarks(&page, "Cause", &result->obstacles);
    left_out = print_findings(&page, result);
    print_remarks(&page, "Unwatched", &result->unwatched);
    print_remarks(&page, "Warning", &result->warnings);
    print_summary(&page, result, &tally, left_out);
    print_next(&page, result, &tally);
}
