#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "commands/output.h"
#include "load/load.h"
#include "provoke/sites.h"
#include "system/trials.h"

enum {
    /* Without --timeout, a run gets so many times what the plain one took, and so many seconds more. */
    TIMEOUT_FACTOR = 5,
    TIMEOUT_SECONDS = 5,
};

/* Every run under it is judged, so an earlier one's must not be there. */
static const char *make_directory(const char *given, struct result *result)
{
    char *path = given ? format("%s", given) : format("%s/leaktrail-XXXXXX", directory_temporary());
    const char *error = given ? directory_make(path) : mkdtemp(path) ? NULL : strerror(errno);
    struct list names = {0};

    if (!error && directory_list(path, "", &names) && names.count)
        error = "it is not empty";
    if (error)
        remark_add(&result->unjudged, format("cannot use the dump directory %s: %s", path, error),
                   "Give -o a new or empty directory that you can write to.");
    return error ? NULL : path;
}

/* Returns whether there is anything to judge. */
static bool run_all(struct trials *trials, const char *kinds, struct result *result)
{
    double seconds = trials_list_sites(trials, kinds, result);
    struct result unused = {0};

    if (seconds < 0)
        return false;
    struct list dumps = dumps_load(&LIST_OF(trials->model.directory), NULL, &unused);
    struct list sites = sites_list(&dumps, &unused.warnings);
    if (!trials->model.timeout)
        trials->model.timeout = TIMEOUT_FACTOR * seconds + TIMEOUT_SECONDS;
    if (!trials_run(trials, &sites))
        remark_add(
            &result->unjudged,
            format("it was interrupted after %zu of %s", trials->finished, text_counted(sites.count, "site")),
            "Run it to its end. -j runs more sites at once, and --kinds chooses fewer.");
    return true;
}

static int provoke(struct arguments *arguments)
{
    struct trials trials = {arguments->launch, .at_once = arguments->jobs ? (unsigned)arguments->jobs : 1};
    struct result result = {0};
    struct list entries = {0};

    report_files_begin(arguments);
    trials.model.kinds = NULL;
    if (arguments_read_files(arguments, &entries, &result) &&
        (trials.model.directory = make_directory(arguments->output, &result)) &&
        run_all(&trials, arguments->launch.kinds ? arguments->launch.kinds : "*", &result)) {
        list_add(&arguments->view.paths, trials.model.directory);
        arguments_judge(arguments, NULL, &entries, &result);
    }
    if (!arguments->output && trials.model.directory &&
        (!result.processes || (verdict_of(&result) == CLEAN && !result.warnings.count))) {
        trials_remove_directory(trials.model.directory);
        arguments->view.paths.count = 0;
    }
    report_files_write(arguments, &result);
    result_print(stdout, arguments, &result);
    return (int)verdict_of(&result);
}

const struct command provoke_command = {
    .id = PROVOKE,
    .name = "provoke",
    .summary = "Make each acquiring call fail, and judge the error paths",
    .usage = "leaktrail provoke [OPTION]... -- COMMAND [ARGUMENT]...",
    .description =
        "Runs COMMAND once to list the sites where the project's code acquires something. It then\n"
        "runs it once for each, with that call failing, and reports what leaks, crashes, hangs or\n"
        "is released twice only then. Of a pytest, unittest or GoogleTest suite, only the first\n"
        "test that reaches the site is run again.\n\n"
        "  leaktrail provoke -j 4 -- ./tests",
    .statuses = "0 for clean, 1 for findings that fail, 2 for could not judge.",
    .failure_status = UNJUDGED,
    .run = provoke,
};
