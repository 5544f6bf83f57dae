#include <signal.h>
#include <stdlib.h>

#include "commands/output.h"
#include "commands/receipts.h"
#include "commands/wrapper.h"
#include "system/peers.h"

enum {
    STATUS_FINDINGS = 23,
    STATUS_UNJUDGED = 125
};

static bool is_worth_keeping(const struct result *result)
{
    return verdict_of(result) != CLEAN && result->processes;
}

static void wait_for_other_ranks(const struct peers *peers, const struct arguments *arguments,
                                 const struct result *result)
{
    bool command_failed = arguments->launch.status || result->cut_short;
    bool fails = command_failed || verdict_of(result) != CLEAN;

    if (!peers_leave(peers, fails ? arguments->rank_wait : 0, command_failed) && fails && !command_failed)
        fprintf(stderr,
                "leaktrail: rank %d waited %g s for the other ranks, which may now be killed. --rank-wait "
                "gives them longer.\n",
                arguments->launch.job.rank, arguments->rank_wait);
}

static int run(struct arguments *arguments)
{
    static const int statuses[] = {[CLEAN] = 0, [FINDINGS] = STATUS_FINDINGS, [UNJUDGED] = STATUS_UNJUDGED};
    const char *directory = arguments->output ? arguments->output : getenv("LEAKTRAIL_DIR");
    const char *bpf = getenv("LEAKTRAIL_BPF");
    struct launch *command = &arguments->launch;
    struct result result = {0};
    struct list entries = {0}, paths;

    command->directory = directory = directory && *directory ? directory : NULL;
    command->bpf |= bpf && *bpf && strcmp(bpf, "0") != 0;
    if (arguments->is_wrapper && !command->test)
        command->test = wrapper_test_name(command->command);
    struct peers peers = peers_join(&command->job, directory);
    report_files_begin(arguments);
    /* A bad baseline does not stop the tests: their own results still count, and their dumps can make one. */
    arguments_read_files(arguments, &entries, &result);
    bool launched = launch_run(command, &result);
    peers_command_ended(&peers);
    if (launched) {
        list_add(&arguments->view.paths, directory ? directory : command->directory);
        arguments_judge(arguments, command->file_prefix, &entries, &result);
    }
    paths = arguments->view.paths;
    if (!directory && !is_worth_keeping(&result))
        arguments->view.paths.count = 0;
    report_files_write(arguments, &result);
    receipts_apply(&result);
    /* If a file could not be written, the dumps can still give it. */
    if (!directory && !is_worth_keeping(&result))
        launch_remove_dumps(command);
    else
        arguments->view.paths = paths;
    if (!arguments->is_wrapper || wrapper_prints(&result))
        result_print(stderr, arguments, &result);
    wait_for_other_ranks(&peers, arguments, &result);
    if (arguments->is_wrapper)
        return wrapper_end(command, &result);
    /* A shell stops its script only if we die of the signal too. */
    if (command->by_keyboard && signal(SIGINT, SIG_DFL) != SIG_ERR)
        raise(SIGINT);
    return command->status ? command->status : statuses[verdict_of(&result)];
}

const struct command run_command = {
    .id = RUN,
    .name = "run",
    .summary = "Run a command, and judge what it leaks",
    .usage = "leaktrail run [OPTION]... -- COMMAND [ARGUMENT]...",
    .description =
        "Runs COMMAND and its descendants with libleaktrail.so preloaded, then prints a report on\n"
        "standard error. pytest, unittest and GoogleTest suites are judged test by test as they are,\n"
        "and so are programs that call leaktrail.h. Any other command is one test.\n\n"
        "  leaktrail run -o dumps -- pytest\n"
        "  leaktrail baseline dumps -o leaktrail-baseline.jsonl\n"
        "  leaktrail run --baseline leaktrail-baseline.jsonl -- pytest",
    .statuses = "the command's own if that is not 0. Otherwise 0 for clean,\n"
                "23 for findings that fail, a hang among them, and 125 for could not judge.",
    .failure_status = STATUS_UNJUDGED,
    .run = run,
};
