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
        line(page, "    and %s", counted(count - limit, noun));
}

static void print_call(struct page *page, const struct pending_call *call, const char *test)
{
    const struct related *related;

    if (call->subject)
        line(page, "    in %s, on the %s: %s", call->name, call->subject->kind, call->subject->detail);
    else
        line(page, "    in %s", call->name);
    print_stack(page, call->stack, BRIEF_RELATED_FRAMES);
    page->indent += 2;
    if (call->waits_for)
        line(page, "    waiting for %s", call->waits_for);
    FOR_EACH(related, call->related)
        if (within(page, related_at, BRIEF_CHILDREN))
            print_related(page, &(struct finding){.test = test}, related);
    if (call->children > (page->view->all ? call->related.count : BRIEF_CHILDREN))
        line(page, "    %zu children in all", call->children);
    page->indent -= 2;
}

static void print_threads(struct page *page, const struct autopsy *autopsy)
{
    const struct pending_call *call;
    const struct thread *thread;

    FOR_EACH(thread, autopsy->threads) {
        if (!within(page, thread_at, BRIEF_THREADS))
            break;
        line(page, "  Thread %d%s%s%s", thread->id, thread->crashed ? " crashed" : "",
             thread->state ? ": " : "", thread->state ? thread->state : "");
        print_last_stack(page, thread->stack);
        FOR_EACH(call, thread->calls)
            print_call(page, call, autopsy->test);
    }
    print_omitted(page, autopsy->threads.count, BRIEF_THREADS, "more thread");
    if (!autopsy->threads.count && autopsy->cut_short)
        line(page, "  No tracked call was in flight.");
}

static void print_timeline(struct page *page, const struct list *steps)
{
    const struct step *step;

    if (steps->count)
        line(page, "  Last acquisitions and releases, in seconds from its start:");
    FOR_EACH(step, *steps) {
        const struct related *what = &step->what;

        if (within(page, steps->count - 1 - step_at, BRIEF_STEPS))
            line(page, "    %.6f %s %s%s%s%s%s", step->seconds, what->role, what->kind,
                 *what->detail ? format(" (%s)", what->detail) : "",
                 what->call ? format(" by %s", what->call) : "", place_text(page, what->stack),
                 page->view->all ? format(", on thread %d", step->thread) : "");
    }
}

static void print_misuse(struct page *page, const struct list *findings)
{
    const struct finding *finding;

    if (findings->count)
        line(page, "  Before the end:");
    page->indent += 2;
    page->names_tests = true;
    FOR_EACH(finding, *findings)
        if (within(page, finding_at, BRIEF_MISUSE))
            print_finding(page, finding, 0);
    page->names_tests = false;
    page->indent -= 2;
    print_omitted(page, findings->count, BRIEF_MISUSE, "more finding");
}

static void print_held(struct page *page, struct map *trees, const struct finding *held, int depth)
{
    const struct list *branches = branches_of(trees, held);
    const struct finding *branch;

    line(page, "    %*s%s%s%s%s%s", depth * 2, "", depth ? "> " : "", amount_text(held),
         held->bytes ? format(", %s", size_text(held->bytes)) : "",
         held->test ? format(", from %s", held->test) : "", place_text(page, held->stack));
    if (held->kind != LT_HEAP)
        line(page, "        %*s%s", depth * 2, "", held->detail);
    FOR_EACH(branch, *branches)
        if (within(page, branch_at, BRIEF_BRANCHES))
            print_held(page, trees, branch, depth + 1);
    print_omitted(page, branches->count, BRIEF_BRANCHES, "more branch");
}

/* Handles are small, and would never make a list that went by size alone. */
static void print_holdings(struct page *page, const struct list *held)
{
    size_t shown[2] = {0}, omitted = 0;
    const struct finding *finding;
    struct map trees = {0};

    FOR_EACH(finding, *held)
        list_add(branches_of(&trees, finding->under), finding);
    line(page, held->count ? "  Held, largest first:" : "  It held nothing.");
    FOR_EACH(finding, *branches_of(&trees, NULL)) {
        bool is_memory = finding->kind == LT_HEAP || finding->kind == LT_MAPPING;

        if (within(page, shown[is_memory]++, BRIEF_TREES))
            print_held(page, &trees, finding, 0);
        else
            omitted++;
    }
    print_omitted(page, omitted, 0, "more site");
}

static void print_autopsy(struct page *page, const struct autopsy *autopsy)
{
    blank_line(page);
    page->style = autopsy->cut_short ? BAD : HEADING;
    line(page, "%s (pid %d%s) %s", autopsy->program, autopsy->pid,
         autopsy->rank == LT_NO_RANK ? "" : format(", rank %d", autopsy->rank), autopsy->end);
    if (autopsy->test)
        line(page, "  Running test: %s", autopsy->test);
    if (autopsy->incomplete)
        line(page, "  This is incomplete: it %s", autopsy->incomplete);
    print_threads(page, autopsy);
    print_misuse(page, &autopsy->misuse);
    print_timeline(page, &autopsy->timeline);
    print_holdings(page, &autopsy->held);
}

static int interest(const struct autopsy *autopsy)
{
    const struct finding *held;
    bool has_objects = false;

    FOR_EACH(held, autopsy->held)
        has_objects |= lt_kind_has(held->kind, LT_LIBRARY_OBJECTS);
    return autopsy->cut_short * 4 + (autopsy->misuse.count > 0) * 2 +
           (autopsy->is_test_process || has_objects);
}

static int by_interest(const void *a, const void *b)
{
    return interest(b) - interest(a);
}

void render_postmortem(FILE *out, const struct result *result, const struct view *view)
{
    struct page page = page_for(out, view);
    struct list sorted = list_copy(&result->autopsies),
                unreadable = {result->obstacles.items, result->unreadable, 0};
    const struct autopsy *autopsy;
    size_t cut_short = 0, omitted = 0;

    FOR_EACH(autopsy, sorted)
        cut_short += autopsy->cut_short;
    list_sort(&sorted, by_interest);
    line(&page, "leaktrail: postmortem of %s%s", counted(sorted.count, "process"),
         cut_short && sorted.count > 1 ? format(", of which %zu did not end normally", cut_short) : "");
    print_remarks(&page, "Cannot read", &unreadable);
    FOR_EACH(autopsy, sorted) {
        if (view->all || !autopsy_at || (autopsy_at < BRIEF_PROCESSES && interest(autopsy)))
            print_autopsy(&page, autopsy);
        else
            omitted++;
    }
    print_remarks(&page, "Unwatched", &result->unwatched);
    print_remarks(&page, "Warning", &result->warnings);
    if (!view->all && sorted.count) {
        blank_line(&page);
        line(&page, "%sAdd --all for everything, with whole stacks.",
             omitted ? format("Not shown: %s. ", counted(omitted, "more process")) : "");
    }
}
