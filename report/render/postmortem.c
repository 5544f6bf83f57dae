/* The text of `leaktrail postmortem`. */
#include "model/postmortem.h"
#include "account/candidate.h"
#include "render/page.h"
#include "render/words.h"

enum {
    BRIEF_PROCESSES = 6,
    BRIEF_THREADS = 8,
    BRIEF_STEPS = 10,
    BRIEF_MISUSE = 5,
    BRIEF_CHILDREN = 6,
    BRIEF_TREES = 5, /* of memory, and as many of handles */
    BRIEF_BRANCHES = 8,
};

static bool within(const struct page *page, size_t index, size_t limit)
{
    return page->view->all || index < limit;
}

static void print_omitted(struct page *page, size_t count, size_t limit, const char *noun)
{
    if (!page->view->all && count > limit)
        page_line(page, "    and %s", text_counted(count - limit, noun));
}

static void print_call(struct page *page, const struct pending_call *call, const char *test)
{
    if (call->subject)
        page_line(page, "    in %s, on the %s: %s", call->name, call->subject->kind, call->subject->detail);
    else
        page_line(page, "    in %s", call->name);
    page_stack(page, call->stack, BRIEF_RELATED_FRAMES);
    page->indent += 2;
    if (call->waits_for)
        page_line(page, "    waiting for %s", call->waits_for);
    FOR_EACH(const struct related *, related, call->related)
        if (within(page, related_at, BRIEF_CHILDREN))
            page_related(page, &(struct finding){.test = test}, related);
    if (call->children > (page->view->all ? call->related.count : BRIEF_CHILDREN))
        page_line(page, "    %zu children in all", call->children);
    page->indent -= 2;
}

static void print_threads(struct page *page, const struct postmortem *postmortem)
{
    FOR_EACH(const struct thread *, thread, postmortem->threads) {
        if (!within(page, thread_at, BRIEF_THREADS))
            break;
        page_line(page, "  %s", thread_heading(thread));
        page_last_stack(page, thread->stack);
        FOR_EACH(const struct pending_call *, call, thread->calls)
            print_call(page, call, postmortem->test);
    }
    print_omitted(page, postmortem->threads.count, BRIEF_THREADS, "more thread");
    if (!postmortem->threads.count && postmortem->cut_short)
        page_line(page, "  No tracked call was in flight.");
}

static void print_timeline(struct page *page, const struct list *steps)
{
    if (steps->count)
        page_line(page, "  Last acquisitions and releases, in seconds from its start:");
    FOR_EACH(const struct step *, step, *steps)
        if (within(page, steps->count - 1 - step_at, BRIEF_STEPS))
            page_line(page, "    %.6f %s%s%s", step->seconds, step_text(step),
                      page_place(page, step->what.stack),
                      page->view->all ? format(", on thread %d", step->thread) : "");
}

static void print_misuse(struct page *page, const struct list *findings)
{
    if (findings->count)
        page_line(page, "  Before the end:");
    page->indent += 2;
    page->names_tests = true;
    FOR_EACH(const struct finding *, finding, *findings)
        if (within(page, finding_at, BRIEF_MISUSE))
            page_finding(page, finding, 0);
    page->names_tests = false;
    page->indent -= 2;
    print_omitted(page, findings->count, BRIEF_MISUSE, "more finding");
}

static void print_held(struct page *page, struct map *trees, const struct finding *held, int depth)
{
    const struct list *branches = finding_branches(trees, held);

    page_line(page, "    %*s%s%s%s%s%s", depth * 2, "", depth ? "> " : "", finding_amount(held),
              held->bytes ? format(", %s", size_text(held->bytes)) : "",
              held->test ? format(", from %s", held->test) : "", page_place(page, held->stack));
    if (held->kind != LT_HEAP)
        page_line(page, "        %*s%s", depth * 2, "", held->detail);
    FOR_EACH(const struct finding *, branch, *branches)
        if (within(page, branch_at, BRIEF_BRANCHES))
            print_held(page, trees, branch, depth + 1);
    print_omitted(page, branches->count, BRIEF_BRANCHES, "more branch");
}

/* Handles are small, and would never make a list that went by size alone. */
static void print_holdings(struct page *page, const struct list *held)
{
    size_t shown[2] = {0}, omitted = 0;
    struct map trees = {0};

    FOR_EACH(const struct finding *, finding, *held)
        list_add(finding_branches(&trees, finding->under), finding);
    page_line(page, held->count ? "  Held, largest first:" : "  It held nothing.");
    FOR_EACH(const struct finding *, finding, *finding_branches(&trees, NULL)) {
        bool is_memory = finding->kind == LT_HEAP || finding->kind == LT_MAPPING;

        if (within(page, shown[is_memory]++, BRIEF_TREES))
            print_held(page, &trees, finding, 0);
        else
            omitted++;
    }
    print_omitted(page, omitted, 0, "more site");
}

static void print_postmortem(struct page *page, const struct postmortem *postmortem)
{
    page_blank(page);
    page->style = postmortem->cut_short ? BAD : HEADING;
    page_line(page, "%s (pid %d%s) %s", postmortem->program, postmortem->pid,
              postmortem->rank == LT_NO_RANK ? "" : format(", rank %d", postmortem->rank), postmortem->end);
    if (postmortem->test)
        page_line(page, "  Running test: %s", postmortem->test);
    if (postmortem->incomplete)
        page_line(page, "  This is incomplete: it %s", postmortem->incomplete);
    print_threads(page, postmortem);
    print_misuse(page, &postmortem->misuse);
    print_timeline(page, &postmortem->timeline);
    print_holdings(page, &postmortem->held);
}

static int interest(const struct postmortem *postmortem)
{
    bool has_objects = false;

    FOR_EACH(const struct finding *, held, postmortem->held)
        has_objects |= lt_kind_has(held->kind, LT_LIBRARY_OBJECTS);
    return postmortem->cut_short * 4 + (postmortem->misuse.count > 0) * 2 +
           (postmortem->runs_tests || has_objects);
}

static int by_interest(const void *a, const void *b)
{
    return interest(b) - interest(a);
}

void render_postmortem(FILE *out, const struct result *result, const struct view *view)
{
    struct page page = page_for(out, view);
    struct list sorted = list_copy(&result->postmortems),
                unreadable = {result->unjudged.items, result->unreadable, 0};
    size_t cut_short = 0, omitted = 0;

    FOR_EACH(const struct postmortem *, postmortem, sorted)
        cut_short += postmortem->cut_short;
    list_sort(&sorted, by_interest);
    page_line(&page, "leaktrail: postmortem of %s%s", text_counted(sorted.count, "process"),
              cut_short && sorted.count > 1 ? format(", of which %zu did not end normally", cut_short) : "");
    page_remarks(&page, "Cannot read", &unreadable, false);
    FOR_EACH(const struct postmortem *, postmortem, sorted) {
        if (view->all || !postmortem_at || (postmortem_at < BRIEF_PROCESSES && interest(postmortem)))
            print_postmortem(&page, postmortem);
        else
            omitted++;
    }
    page_remarks(&page, "Unwatched", &result->unwatched, false);
    page_remarks(&page, "Warning", &result->warnings, false);
    if (!view->all && sorted.count) {
        page_blank(&page);
        page_line(&page, "%sAdd --all for everything, with whole stacks.",
                  omitted ? format("Not shown: %s. ", text_counted(omitted, "more process")) : "");
    }
}
