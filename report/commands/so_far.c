/* For the pytest plugin, which shows findings as failures. tools/python/_leaktrail/so_far.py is the caller.
 */
#include <jansson.h>
#include <stdlib.h>

#include "base/json.h"
#include "commands/command.h"
#include "commands/forecast.h"
#include "commands/receipts.h"
#include "load/load.h"
#include "model/frame.h"
#include "render/page.h"
#include "render/words.h"

static const char *text_of(const struct list *findings, const struct view *view)
{
    struct capture capture;
    struct page page = page_for(capture_begin(&capture), view);

    FOR_EACH(const struct finding *, finding, *findings)
        page_finding(&page, finding, 0);
    return intern(capture_text(&capture));
}

static json_t *finding_json(const void *item)
{
    const struct finding *finding = item;
    const struct frame *own = NULL;

    FOR_EACH(const struct frame *, frame, *finding->stack)
        if (!own && frame->origin == PROJECT && frame->file)
            own = frame;
    return json_pack("{ss ss ss? si}", "summary",
                     format("%s: %s", problems[finding->problem].name, finding_amount(finding)), "receipt",
                     receipt_for(finding), "file", own ? intern(own->file) : NULL, "line",
                     own ? (int)own->line : 0);
}

static json_t *outlook_json(const struct outlook *outlook, const struct view *view)
{
    return json_pack("{so ss sb sb}", "findings", list_to_json(&outlook->failing, finding_json), "text",
                     text_of(&outlook->failing, view), "awaits_fixture", outlook->awaits_fixture,
                     "awaits_tests", outlook->awaits_tests);
}

static int give_up(const char *cause)
{
    fprintf(stderr, "leaktrail so-far: %s\n", text_printable(cause));
    return UNJUDGED;
}

static int so_far(struct arguments *arguments)
{
    const char *directory = getenv("LEAKTRAIL_DIR"), *run = getenv("LEAKTRAIL_RUN");
    char **operands = arguments->launch.command;
    struct list entries = {0}, dumps;
    struct result inputs = {0}, loading = {0};

    if (!directory || !run)
        return give_up("LEAKTRAIL_DIR and LEAKTRAIL_RUN are not set; call this from under `leaktrail run`");
    if (!arguments_read_files(arguments, &entries, &inputs))
        return give_up(((const struct remark *)inputs.unjudged.items[0])->cause);

    /* A dump that cannot be read now, as when it is being created, is reported at the end of the run.
     */
    dumps = dumps_load(&LIST_OF(directory), format("%s-", run), &loading);
    struct map outlooks =
        outlooks_judge(&dumps, &arguments->policy, arguments->view.baseline ? &entries : NULL);
    arguments->view.quotes = true;
    json_t *answers = json_array();
    while (*++operands) {
        const char *test = intern(text_copy(*operands, strnlen(*operands, LT_MAX_STRING)));

        json_array_append_new(answers, outlook_json(outlook_of(&outlooks, test), &arguments->view));
    }
    json_dumpf(answers, stdout, 0);
    json_decref(answers);
    putchar('\n');
    return 0;
}

/* It takes the options of `run`, so that a runner can pass on the user's without knowing them. */
const struct command so_far_command = {
    .id = RUN,
    .name = "so-far",
    .usage = "leaktrail so-far [OPTION OF THE RUN]... -- DIRECTORY TEST...",
    .description = "For the pytest plugin. Says, as JSON, which findings of each TEST will fail the run in\n"
                   "LEAKTRAIL_DIR and LEAKTRAIL_RUN however it goes on. DIRECTORY is where that was started.",
    .statuses = "0, or 2 if the baseline or a suppression file cannot be used.",
    .failure_status = UNJUDGED,
    .run = so_far,
    .names_directory = true,
};
