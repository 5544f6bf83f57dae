#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"
#include "baseline/baseline.h"
#include "commands/output.h"

static void read_old(const char *path, struct list *old, struct sight *sight, struct result *result)
{
    struct stat status;
    const char *error =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? baseline_read(path, old, sight) : NULL;

    if (error)
        remark_add(&result->unjudged, format("the file to replace is no valid baseline: %s", error),
                   "Correct it to keep its \"any\" counts, or delete it to start afresh.");
}

/* Shards may update one file at once. The file is replaced, so the lock is on its directory, until we exit.
 */
static void take_turn(const char *path)
{
    int fd = open(format("%s.", path_directory(path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0)
        flock(fd, LOCK_EX);
}

static void refuse_crashes(struct result *result)
{
    FOR_EACH(const struct finding *, finding, result->findings)
        if ((finding->problem == CRASH && !finding->excuse) || finding->problem == HANG)
            remark_add(&result->unjudged, format("the run is incomplete: %s", finding->detail),
                       "Make a baseline from a run that reaches its end.");
}

static int baseline(struct arguments *arguments)
{
    const char *path = arguments->output, *error;

    struct result result = {0};
    struct list old = {0};
    struct written written = {0};
    struct sight sight = {0};

    arguments_read_files(arguments, NULL, &result);
    arguments_judge(arguments, NULL, NULL, &result);
    result = result_narrow(&result, &arguments->narrowing);
    if (arguments->update)
        take_turn(path);
    read_old(path, &old, &sight, &result);
    refuse_crashes(&result);
    if (!result.unjudged.count &&
        (error = baseline_write(path, &result, &old, &sight, arguments->update, &written)))
        remark_add(&result.unjudged, format("cannot write %s: %s", path, error),
                   "Give -o a file in a directory that exists and that you can write to.");
    if (result.unjudged.count) {
        render_text(stderr, &(struct result){.unjudged = result.unjudged}, &arguments->view);
        fprintf(stderr, "%s was not written.\n", text_printable(path));
        return UNJUDGED;
    }
    warnings_print(&result.warnings);
    if (result.has_part_of_job)
        warnings_print(&result.unwatched);
    fprintf(stderr, "leaktrail: wrote %s to %s%s\n", text_counted(written.findings, "accepted finding"),
            text_printable(path),
            written.kept ? format(", with %zu kept that this run did not test", written.kept) : "");
    if (written.unfreed)
        fprintf(stderr,
                "leaktrail: also wrote %s with \"count\": 0, for heap blocks that were never freed, and that "
                "other tests lose from the same place\n",
                text_counted(written.unfreed, "line"));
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
