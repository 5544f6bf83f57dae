#include "judge/baseline.h"

#include <sys/stat.h>

#include "base/text.h"
#include "commands/command.h"

static void read_old(const char *path, struct list *old, struct result *result)
{
    struct stat status;
    const char *error = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? read_baseline(path, old) : NULL;

    if (error)
        add_remark(&result->obstacles, format("the file to replace is no valid baseline: %s", error),
                   "Correct it to keep its \"any\" counts, or delete it to start afresh.");
}

static void refuse_crashes(struct result *result)
{
    const struct finding *finding;

    FOR_EACH(finding, result->findings)
        if ((finding->problem == CRASH && !finding->excuse) || finding->problem == HANG)
            add_remark(&result->obstacles, format("the run is incomplete: %s", finding->detail),
                       "Make a baseline from a run that reaches its end.");
}

static int baseline(struct arguments *arguments)
{
    const char *path = arguments->output, *error;
    const struct remark *warning;
    struct result result = {0};
    struct list old = {0};
    size_t count = 0;

    read_inputs(arguments, NULL, &result);
    read_old(path, &old, &result);
    judge_paths(arguments, NULL, NULL, &result);
    refuse_crashes(&result);
    if (!result.obstacles.count && (error = write_baseline(path, &result, &old, &count)))
        add_remark(&result.obstacles, format("cannot write %s: %s", path, error),
                   "Give -o a file in a directory that exists and that you can write to.");
    if (result.obstacles.count) {
        render_text(stderr, &(struct result){.obstacles = result.obstacles}, &arguments->view);
        fprintf(stderr, "%s was not written.\n", printable(path));
        return UNJUDGED;
    }
    FOR_EACH(warning, result.warnings)
        fprintf(stderr, "leaktrail: warning: %s. %s\n", printable(warning->cause),
                printable(warning->remedy));
    fprintf(stderr, "leaktrail: wrote %s to %s\n", counted(count, "accepted finding"), printable(path));
    return 0;
}

const struct command baseline_command = {
    .id = BASELINE,
    .name = "baseline",
    .summary = "Accept the findings in dumps for now",
    .usage = "leaktrail baseline [OPTION]... PATH... -o FILE",
    .description =
        "Writes the findings that fail to FILE, one to a line. Commit it, and give it to\n"
        "`leaktrail run --baseline` or `leaktrail diff`, with the same options as here.\n"
        "A PATH is a dump, a directory of dumps or a pack. Of several runs, the highest counts are taken.\n"
        "Edit a count to \"any\" to accept a finding at any size; rewriting keeps such lines.",
    .statuses = "0 if FILE was written; 2 if the run could not be judged, and FILE is as it was.",
    .failure_status = UNJUDGED,
    .run = baseline,
};
