#include "commands/output.h"

#define STATUSES "0 for clean, 1 for findings that fail, 2 for could not judge."
#define PATHS "A PATH is a dump, a pack, or a directory from `leaktrail run -o` or LEAKTRAIL_DIR."

static int report(struct arguments *arguments)
{
    struct result result = {0};
    struct list entries = {0};

    report_files_begin(arguments);
    arguments_read_files(arguments, &entries, &result);
    arguments_judge(arguments, NULL, &entries, &result);
    result = result_narrow(&result, &arguments->narrowing);
    report_files_write(arguments, &result);
    /* They are often sent to a file, where nobody would see why some are missing. */
    if (arguments->prints_suppressions && result.unjudged.count)
        result_print(stderr, arguments, &(struct result){.unjudged = result.unjudged});
    if (arguments->prints_suppressions)
        arguments->render = render_suppressions;
    result_print(stdout, arguments, &result);
    return (int)verdict_of(&result);
}

const struct command report_command = {
    .id = REPORT,
    .name = "report",
    .summary = "List the findings in dumps",
    .usage = "leaktrail report [OPTION]... PATH...",
    .description = "Lists which test leaked what, and where it was acquired.\n" PATHS "\n"
                   "Several runs are merged: each finding has its highest count, and how often it was seen.",
    .statuses = STATUSES,
    .failure_status = UNJUDGED,
    .run = report,
};

const struct command diff_command = {
    .id = DIFF,
    .name = "diff",
    .summary = "Compare the findings in dumps with a baseline",
    .usage = "leaktrail diff [OPTION]... PATH... --baseline FILE",
    .description =
        "Compares findings with a baseline from `leaktrail baseline`, which it never changes.\n" PATHS "\n"
        "Findings that are new or have grown fail. Those that are known or fixed pass, as does\n"
        "one-time initialisation that has moved to another test.",
    .statuses = STATUSES,
    .failure_status = UNJUDGED,
    .run = report,
};
