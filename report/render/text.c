#include <inttypes.h>

#include "model/ranks.h"
#include "render/group.h"
#include "render/words.h"

enum {
    SCREEN_LINES = 30, /* after this many, each cause gets one line */
    /* Kept memory is worth a word from this much in one test, and this much in those tests together. */
    KEPT_BY_TEST = 1 << 20,
    KEPT_BY_ALL = 4 << 20,
    LARGEST_KEEPERS = 3,
    BRIEF_REASONS = 5,
};

static bool is_listed(const struct page *page, const struct finding *finding)
{
    return page->view->all ||
           (!finding->shown &&
            (finding->fails || (finding->always_shown && !status_is_accepted(finding->status))));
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

struct listing {
    struct map trees;     /* groups, by the first finding of the one that they are under */
    struct list squeezed; /* the groups that fail, and that there was no room for */
};

/* A tree that has begun gets twice the room. */
static void print_tree(struct page *page, struct listing *listing, const struct group *group, int depth,
                       bool has_room)
{
    const struct list *branches = finding_branches(&listing->trees, group->findings.items[0]);

    if (has_room)
        page_group(page, group, depth);
    else if (group->sum.fails)
        list_add(&listing->squeezed, group);
    FOR_EACH(const struct group *, branch, *branches)
        print_tree(page, listing, branch, depth + 1,
                   has_room && (page->view->all || page->lines < 2 * (size_t)SCREEN_LINES));
}

static void print_findings(struct page *page, const struct result *result)
{
    struct list listed = {0};
    const char *previous = NULL;
    struct listing listing = {0};
    struct map firsts = {0};

    FOR_EACH(const struct finding *, finding, result->findings)
        if (is_listed(page, finding))
            list_add(&listed, finding);
    const struct list groups = entries_of(&listed, page->view);
    FOR_EACH(const struct group *, group, groups)
        MAP_ADD(&firsts, group->findings.items[0]);
    FOR_EACH(const struct group *, group, groups) {
        const struct finding *above = listed_under(page, group->findings.items[0]);

        list_add(finding_branches(&listing.trees, MAP_GET(&firsts, above) ? above : NULL), group);
    }
    const struct list *roots = finding_branches(&listing.trees, NULL);
    FOR_EACH(const struct group *, group, *roots) {
        bool has_room = page->view->all || !previous || page->lines < SCREEN_LINES;
        const char *heading = has_room ? intern(cause_heading(page, group->cause)) : previous;

        if (heading != previous) {
            page_blank(page);
            page->style = HEADING;
            page_line(page, "%s", previous = heading);
        }
        print_tree(page, &listing, group, 0, has_room);
    }
    if (listing.squeezed.count) {
        page_blank(page);
        page->style = HEADING;
        page_line(page, "These fail too:");
    }
    FOR_EACH(const struct group *, group, listing.squeezed)
        page_group_briefly(page, group);
}

/* Regions with the same reason count as one. */
static void print_allowed(struct page *page, const struct result *result)
{
    struct list reasons = {0};
    struct map counts = {0};

    FOR_EACH(const struct hidden *, hidden, result->hidden) {
        uint64_t *count = hidden->is_allowance ? MAP_OBJECT(&counts, hidden->reason, uint64_t) : NULL;

        if (count && !list_has(&reasons, hidden->reason))
            list_add(&reasons, hidden->reason);
        if (count)
            *count += hidden->count;
    }
    FOR_EACH(const char *, reason, reasons)
        if (reason_at < BRIEF_REASONS)
            page_line(page, "  %" PRIu64 " allowed in the source: %s", *MAP_OBJECT(&counts, reason, uint64_t),
                      reason ? reason : "no reason is given");
    if (reasons.count > BRIEF_REASONS)
        page_line(page, "  and others for %s", text_counted(reasons.count - BRIEF_REASONS, "more reason"));
}

static void print_excused(struct page *page, const struct tally *tally)
{
    struct list parts = {0};

    for (enum excuse excuse = 0; excuse < EXCUSES; excuse++)
        if (tally->by_excuse[excuse])
            list_add(&parts, format("%zu %s", tally->by_excuse[excuse], excuses[excuse].rule));
    if (parts.count)
        page_line(page, "Excused, by rule: %s.", text_join(&parts, ", "));
    if (tally->by_excuse[EXCUSE_NEW_TO_BASELINE])
        page_line(page,
                  "The baseline is from a leaktrail that could not find %s. Write it again, and such "
                  "findings will fail.",
                  tally->by_excuse[EXCUSE_NEW_TO_BASELINE] == 1
                      ? "1 of these"
                      : format("%zu of these", tally->by_excuse[EXCUSE_NEW_TO_BASELINE]));
}

static void print_summary(struct page *page, const struct result *result, const struct tally *tally)
{
    struct list parts = {0};

    if (tally->shown && !page->view->all)
        list_add(&parts, format("%zu that pytest has shown", tally->shown));
    tally_list_not_failing(tally, page->view->all ? tally->notes : tally->minor, &parts);
    if (parts.count && page->lines > 1)
        page_blank(page);
    if (parts.count)
        page_line(page, "%s: %s.", page->view->all ? "Not failing" : "Not shown", text_join(&parts, ", "));
    if (!page->view->all)
        print_allowed(page, result);
    print_excused(page, tally);
    if (page->view->all)
        FOR_EACH(const struct hidden *, hidden, result->hidden)
            page_line(page, "  %" PRIu64 " suppressed by %s%s%s", hidden->count, hidden->rule,
                      hidden->is_built_in ? ", built in: "
                      : hidden->reason    ? ": "
                                          : "",
                      hidden->reason ? hidden->reason : "");
}

static const char *words(const struct list *texts, bool are_paths)
{
    struct list quoted = {0};

    list_add(&quoted, "");
    FOR_EACH(const char *, text, *texts)
        list_add(&quoted, text_for_shell(are_paths && *text == '-' ? format("./%s", text) : text));
    return text_join(&quoted, " ");
}

static int by_kept_bytes(const void *a, const void *b)
{
    return COMPARE(((const struct test *)b)->kept_bytes, ((const struct test *)a)->kept_bytes);
}

static void print_kept(struct page *page, const struct result *result)
{
    struct list keepers = {0};
    uint64_t bytes = 0;

    FOR_EACH(const struct test *, test, result->tests) {
        if (test->is_fixture || test->kept_bytes <= KEPT_BY_TEST)
            continue;
        list_add(&keepers, test);
        bytes += test->kept_bytes;
    }
    if (bytes < KEPT_BY_ALL)
        return;
    list_sort(&keepers, by_kept_bytes);
    page_line(page, "%s kept %s of memory to the end:", text_counted(keepers.count, "test"),
              size_text(bytes));
    FOR_EACH(const struct test *, test, keepers)
        if (test_at < LARGEST_KEEPERS)
            page_line(page, "  %9s  %s", size_text(test->kept_bytes), test_text(test->name));
    page_line(page, "To tell growth from warm-up: leaktrail run --repeat 5 --%s",
              page->view->command.count ? words(&page->view->command, false) : " COMMAND");
}

static void print_next(struct page *page, const struct result *result, const struct tally *tally)
{
    const struct view *view = page->view;
    const char *dumps = format("%s%s", words(&view->paths, true), words(&view->options, false));
    const char *baseline = text_for_shell(view->baseline ? view->baseline : "leaktrail-baseline.jsonl");

    if (view->paths.count && result->cut_short)
        page_line(page, "To see how it ended: leaktrail postmortem%s", words(&view->paths, true));
    if (!view->paths.count || (!result->findings.count && !result->narrowed))
        return;
    if (!view->all && view->baseline)
        page_line(page, "To see everything: leaktrail diff%s --baseline %s --all", dumps, baseline);
    else if (!view->all)
        page_line(page, "To see everything: leaktrail report%s --all", dumps);
    /* The baseline would accept what was narrowed away too. */
    if (!result->unjudged.count && !result->cut_short && !result->narrowed &&
        (tally->failing || tally->by_status[FIXED]))
        page_line(page, "To %s: leaktrail baseline%s%s -o %s",
                  tally->failing ? "accept these for now" : "drop the fixed ones",
                  result->baseline_has_more ? " --update" : "", dumps, baseline);
}

void render_text(FILE *out, const struct result *result, const struct view *view)
{
    struct page page = page_for(out, view);
    struct tally tally = tally_of(result);

    page.style = verdict_of(result) == CLEAN ? GOOD : BAD;
    page_line(&page, "leaktrail: %s%s", verdict_text(result),
              !result->unjudged.count ? format(" (%s)", result_extent(result))
              : result->ranks.count   ? format(" (%s)", ranks_text(&result->ranks))
                                      : "");
    page_remarks(&page, "Cause", &result->unjudged, false);
    print_findings(&page, result);
    page_remarks(&page, "Unwatched", &result->unwatched, false);
    page_remarks(&page, "Warning", &result->warnings, false);
    page_remarks(&page, "Unused", &result->unused, true);
    print_summary(&page, result, &tally);
    if (verdict_of(result) == CLEAN && !result->was_repeated && !result->was_provoked)
        print_kept(&page, result);
    print_next(&page, result, &tally);
}
