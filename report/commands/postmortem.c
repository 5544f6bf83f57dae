#include "base/text.h"
#include "commands/output.h"
#include "judge.h"
#include "load/dump.h"
#include "load/load.h"
#include "symbols/late_lines.h"
#include "system/proc.h"

static struct list load_live(struct arguments *arguments, struct result *result)
{
    int pid = arguments->pid;
    struct list dumps = {0};
    const char *path, *error = proc_find_ledger(pid, &path);

    if (error) {
        remark_add(&result->unjudged, format("cannot look at process %d: %s", pid, error),
                   "Name a process of yours that was started under `leaktrail run` or with the preload.");
        return dumps;
    }
    dumps = dumps_load(&LIST_OF(path), NULL, result);
    FOR_EACH(struct dump *, dump, dumps) {
        dump->is_live = true;
        dump->live_threads = proc_threads(pid);
    }
    return dumps;
}

static int postmortem(struct arguments *arguments)
{
    struct result result = {0};

    arguments_read_files(arguments, NULL, &result);
    struct list dumps =
        arguments->pid ? load_live(arguments, &result) : dumps_load(&arguments->view.paths, NULL, &result);
    result.unreadable = result.unjudged.count;
    result.has_postmortems = arguments->policy.postmortems = true;
    judge(&dumps, &arguments->policy, &result);
    late_lines_add(&result, &dumps, arguments->view.all);
    if (!result.processes)
        result.unreadable = result.unjudged.count;
    if (arguments->render == render_text)
        arguments->render = render_postmortem;
    result_print(stdout, arguments, &result);
    return result.unreadable ? UNJUDGED : 0;
}

const struct command postmortem_command = {
    .id = POSTMORTEM,
    .name = "postmortem",
    .summary = "Explain how each process ended, and what it held",
    .usage = "leaktrail postmortem [OPTION]... PATH... | --pid PID",
    .description =
        "For each process, shows how it ended, the test that was running, the tracked calls in flight,\n"
        "the last acquisitions and releases, any misuse, and what it held. It works after a crash, a\n"
        "timeout or SIGKILL. A PATH is a dump, a directory of dumps or a pack.",
    .statuses = "0 if all that was named could be read, however the processes ended; 2 if not.",
    .failure_status = UNJUDGED,
    .run = postmortem,
};
