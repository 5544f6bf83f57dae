/* One table gives each option's parser and its help. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "commands/formats.h"
#include "commands/output.h"
#include "commands/settings.h"
#include "commands/values.h"
#include "model/finding.h"
#include "symbols/source.h"

#define JUDGING (RUN | REPORT | BASELINE | DIFF | POSTMORTEM | PROVOKE)
#define SHOWING (RUN | REPORT | DIFF | POSTMORTEM | PROVOKE)
#define LAUNCHING (RUN | PROVOKE)
/* A new option has this, so that it makes no abbreviation in use ambiguous. */
#define SPELLED_OUT (1U << 16)
#define DEFAULT_RANK_WAIT 60
#define FIRST_CODE 256 /* getopt_long() gives this plus a row's index */
#define AT(field) offsetof(struct arguments, field)

static const struct option_row {
    const char *name;
    char letter;
    unsigned commands;
    const char *value;
    const char *(*take)(const char *value, void *field); /* returns NULL, or what is wrong */
    size_t field; /* its offset in the arguments, or zero for all of them */
    const char *help;
} rows[] = {
    {"output", 'o', RUN, "DIR", take_text, AT(output),
     "Keep the dumps in DIR, which is made if it is missing (LEAKTRAIL_DIR).\n"
     "Without it they go to a temporary one, removed if the run is clean."},
    {"output", 'o', PROVOKE, "DIR", take_text, AT(output),
     "Keep each run's dumps and output in DIR, which must be new or empty."},
    {"jobs", 'j', PROVOKE, "N", take_jobs, AT(jobs), "Run so many at once. The default is 1."},
    {"kinds", 0, PROVOKE, "LIST", take_kinds, AT(launch.kinds),
     "Fail only the calls that acquire these kinds, as in fd,ibv_* or\n"
     "--kinds=-heap. Leaks of every kind are still judged."},
    {"timeout", 0, PROVOKE, "SECONDS", take_seconds, AT(launch.timeout),
     "A run that takes longer, and then twice as long, is a hang. The default\n"
     "is five times the plain run's time, and five seconds."},
    {"fail-at", 0, RUN | SPELLED_OUT, "SITE", take_site, AT(launch.fail_at),
     "Make one call fail, at a site from the report of `leaktrail provoke`."},
    {"output", 'o', BASELINE, "FILE", take_text, AT(output),
     "The baseline to write. By default, the one in " SETTINGS_FILE "."},
    {"output", 'o', PACK, "FILE", take_text, AT(output), "The pack to write."},
    {"pid", 0, POSTMORTEM, "PID", take_pid, AT(pid), "Look at a running process, without stopping it."},
    {"update", 0, BASELINE, NULL, take_flag, AT(update),
     "Replace only the lines of the tests that ran, and keep the others."},
    {"timeout", 0, RUN, "SECONDS", take_seconds, AT(launch.timeout),
     "After this long, report a hang and kill the command and its descendants."},
    {"rank-wait", 0, RUN, "SECONDS", take_seconds, AT(rank_wait),
     "As a rank of an MPI job, wait up to this long for the other ranks'\n"
     "reports before failing, which ends the job. The default is 60."},
    {"test", 0, RUN, "NAME", take_test, AT(launch.test),
     "Name the test that the command is (LEAKTRAIL_TEST)."},
    {"kinds", 0, RUN, "LIST", take_kinds, AT(launch.kinds),
     "Judge only some kinds, as in fd,ibv_*, or drop one, as in\n"
     "--kinds=-heap (LEAKTRAIL_KINDS). `leaktrail --version` lists them."},
    {"repeat", 0, RUN | SPELLED_OUT, "N", take_repeat, AT(launch.repeat),
     "Find growth: run each test twice to warm up, and then up to N times\n"
     "more while it keeps more each time (LEAKTRAIL_REPEAT). Try 5."},
    {"limit", 0, RUN | SPELLED_OUT, "LIST", take_limits, AT(launch.limits),
     "Fail a test that holds more than this at once, as in\n"
     "heap=200M,fd=64 (LEAKTRAIL_LIMIT)."},
    {"no-gc", 0, RUN, NULL, take_flag, AT(launch.no_gc),
     "Do not collect Python's garbage after a test (LEAKTRAIL_NO_GC=1)."},
    {"free-stacks", 0, LAUNCHING | SPELLED_OUT, NULL, take_flag, AT(launch.free_stacks),
     "For a double free of a small block, show the whole stack of the first\n"
     "free, and not only its caller (LEAKTRAIL_FREE_STACKS=1). It is slower."},
    {"bpf", 0, RUN, NULL, take_flag, AT(launch.bpf),
     "Also watch descriptors and mappings from the kernel, for static and Go\n"
     "programs and raw system calls (LEAKTRAIL_BPF=1). It needs root."},
    {"wrapper", 0, RUN, NULL, take_flag, AT(is_wrapper),
     "Wrap one test of CTest, Meson or Automake: name it after the command,\n"
     "print nothing if it is clean, exit with 99 for 23 and 125, and die\n"
     "of the signal that it dies of."},
    {"baseline", 0, LAUNCHING | DIFF, "FILE", take_text, AT(view.baseline),
     "Fail only on findings that are new or have grown since FILE."},
    {"test", 0, REPORT | DIFF, "PATTERN", take_pattern, AT(narrowing.patterns),
     "Show and judge only the tests with PATTERN in their names. It may\n"
     "use * ^ $, and may be given more than once."},
    {"kind", 0, REPORT | DIFF, "LIST", take_more_kinds, AT(narrowing.kinds),
     "Show and judge only some kinds, as in fd,ibv_* or --kind=-heap."},
    {"kinds", 0, REPORT | DIFF, "LIST", take_more_kinds, AT(narrowing.kinds), ""},
    {"kinds", 0, BASELINE | SPELLED_OUT, "LIST", take_more_kinds, AT(narrowing.kinds),
     "Accept only some kinds, as in fd,ibv_* or --kinds=-heap."},
    {"format", 0, SHOWING, "FORMAT", take_format, AT(render),
     "The format of the report, which is text by default. One of:"},
    {"write", 0, LAUNCHING | REPORT | DIFF, "FORMAT:FILE", take_report_file, AT(report_files),
     "Also write the report to FILE, whatever the verdict. May be given\n"
     "more than once."},
    {"print-suppressions", 0, REPORT | DIFF, NULL, take_flag, AT(prints_suppressions),
     "In place of the report, print for each finding that fails the\n"
     "suppression that hides just that one."},
    {"all", 0, SHOWING, NULL, take_flag, AT(view.all),
     "In text, show every finding and note, with whole stacks."},
    {"color", 0, SHOWING, "WHEN", take_when, AT(color),
     "auto, always or never. With auto, text on a terminal has colours,\n"
     "unless NO_COLOR is set or TERM is dumb."},
    {"source", 0, SHOWING, "WHEN", take_when, AT(source),
     "When to quote lines of source: auto, always or never. With auto,\n"
     "text has them only on a terminal. never holds for every format."},
    {"source-root", 0, JUDGING | PACK, "DIR", take_source_root, 0,
     "The project's top directory. What was built from it is the project's,\n"
     "and nothing outside it is quoted. By default the git work tree that\n"
     "you are in, or else the nearest directory with a " SETTINGS_FILE ",\n"
     "or else the current one."},
    {"project", 0, JUDGING | SPELLED_OUT, "PATTERN", take_project, 0,
     "Count an installed library or package as the project's, so that leaks\n"
     "inside it fail. Give its soname, path or Python package, with * if need\n"
     "be (LEAKTRAIL_PROJECT). May be given more than once."},
    {"suppressions", 0, JUDGING, "FILE", take_item, AT(suppression_files),
     "Hide findings that match a line of FILE: leak:PATTERN for the heap,\n"
     "or KIND:PATTERN. A pattern matches part of a function, file or module\n"
     "in the stack, and may use * ^ $. May be given more than once."},
    {"fail-on", 0, JUDGING, "PROBLEMS", take_problems, 0,
     "What fails, as a list. retained and unwatched add to the default\n"
     "set, and -late-release takes from it. Naming any problem that fails\n"
     "by default, as in leak,crash, makes the list the whole set."},
    {"strict", 0, JUDGING, NULL, take_flag, AT(policy.strict), "Notes fail too."},
    {"unused", 0, RUN | REPORT | DIFF | SPELLED_OUT, NULL, take_flag, AT(policy.lists_unused),
     "Also list the suppressions and allowances that matched nothing."},
    {"no-settings", 0, JUDGING | SPELLED_OUT, NULL, take_flag, AT(ignores_settings),
     "Do not read " SETTINGS_FILE " at the source root. Its baseline,\n"
     "suppressions, kinds, project and fail-on are the defaults otherwise."},
    {"help", 'h', JUDGING | PACK, NULL, NULL, 0, "Show this help."},
};

_Noreturn static void refuse(const struct command *command, const char *message)
{
    fprintf(stderr, "leaktrail %s: %s\nUsage: %s\nSee `leaktrail %s --help`.\n", command->name,
            text_printable(message), command->usage, command->name);
    exit(command->failure_status);
}

_Noreturn static void show_help(const struct command *command)
{
    printf("Usage: %s\n\n%s\n\nOptions:\n", command->usage, command->description);
    for (const struct option_row *row = rows; row < rows + COUNT(rows); row++) {
        const char *label = format("%s--%s %s", row->letter ? format("-%c, ", row->letter) : "", row->name,
                                   row->value ? row->value : "");

        for (const char *text = row->help; row->commands & command->id && *text; label = "") {
            size_t length = strcspn(text, "\n");

            printf("  %-22s%.*s\n", label, (int)length, text);
            text += length + (text[length] != '\0');
        }
        if (row->take == take_format && row->commands & command->id)
            printf("  %-22s%s\n", "", format_names());
    }
    printf("\nExit status: %s\n", command->statuses);
    exit(0);
}

static const char *take_operands(const struct command *command, char **operands, struct arguments *arguments)
{
    if (command->id & LAUNCHING) {
        arguments->launch.command = operands;
        for (char **word = operands; *word; word++)
            list_add(&arguments->view.command, *word);
        return *operands ? NULL : "no command to run";
    }
    while (*operands)
        list_add(&arguments->view.paths, *operands++);
    if (arguments->prints_suppressions && arguments->render != render_text)
        return "give either --format or --print-suppressions";
    if (arguments->pid)
        return arguments->view.paths.count ? "give either paths or --pid" : NULL;
    if (!arguments->view.paths.count)
        return "name a dump, a directory of dumps or a pack";
    if (command->id == DIFF && !arguments->view.baseline)
        return "--baseline FILE is missing";
    return command->id & (BASELINE | PACK) && !arguments->output ? "-o FILE is missing" : NULL;
}

static const struct option_row *row_for(const struct command *command, int code)
{
    for (size_t i = 0; i < COUNT(rows); i++)
        if (rows[i].commands & command->id && (code == rows[i].letter || code == FIRST_CODE + (int)i))
            return &rows[i];
    return NULL;
}

static const char *take_option(const struct option_row *row, int code, const char *word,
                               struct arguments *arguments)
{
    if (code == ':')
        return format("%s needs a value", word);
    if (code == '?' && (!optopt || optopt >= FIRST_CODE))
        return format("unknown option %s", word);
    if (!row)
        return format("unknown option -%c", code == '?' ? optopt : code);
    if (row->value && !*optarg)
        return format("--%s needs a value", row->name);
    /* The commands that a report suggests must judge in the same way. */
    if ((row->commands & JUDGING) == JUDGING && row->take)
        list_add(&arguments->view.options,
                 row->value ? format("--%s=%s", row->name, optarg) : format("--%s", row->name));
    return row->take ? row->take(optarg, (char *)arguments + row->field) : NULL;
}

static void keep_first(const char **error, const char *another)
{
    *error = *error ? *error : another;
}

/* The options of the command to run are not ours, even without "--". */
static int next_option(const struct command *command, int argc, char **argv, const char *spelled_out)
{
    const char *letters = command->id == PROVOKE ? "+:ho:j:" : command->id == RUN ? "+:ho:" : ":ho:";
    struct option options[COUNT(rows) + 1] = {{0}}, *next = options;

    for (int id = 0; id < (int)COUNT(rows); id++)
        if (rows[id].commands & command->id &&
            (!(rows[id].commands & SPELLED_OUT) || (spelled_out && strcmp(spelled_out, rows[id].name) == 0)))
            *next++ = (struct option){rows[id].name, rows[id].value != NULL, NULL, FIRST_CODE + id};
    int code = getopt_long(argc, argv, letters, options, NULL);
    if (code != '?' || optopt || spelled_out)
        return code;
    const char *word = argv[--optind] + strlen("--");
    return next_option(command, argc, argv, format("%.*s", (int)strcspn(word, "="), word));
}

/* The option that a setting is the default of, or NULL. `provoke --kinds` has another meaning. */
static const struct option_row *row_for_setting(const struct command *command, const char *name)
{
    if (command->id == BASELINE && strcmp(name, "baseline") == 0)
        name = "output";
    for (const struct option_row *row = rows; row < rows + COUNT(rows); row++)
        if (row->commands & command->id && strcmp(row->name, name) == 0)
            return command->id == PROVOKE && row->take == take_kinds ? NULL : row;
    return NULL;
}

static bool is_overridden(const struct option_row *row, const struct list *given)
{
    const char *variable = row->take == take_kinds     ? getenv("LEAKTRAIL_KINDS")
                           : row->take == take_project ? getenv("LEAKTRAIL_PROJECT")
                                                       : NULL;

    FOR_EACH(const struct option_row *, other, *given)
        if (other->take == row->take && other->field == row->field)
            return true;
    return variable && *variable;
}

static const char *take_settings(const struct command *command, const struct list *given,
                                 struct arguments *arguments)
{
    struct list settings = {0};
    const char *error = command->id == PACK || arguments->ignores_settings ? NULL : settings_read(&settings);

    if (error)
        return error;
    FOR_EACH(const struct setting *, setting, settings) {
        const struct option_row *row = row_for_setting(command, setting->name);

        /* The commands that a report suggests must not fall back on the setting. */
        if (row && row->take == take_kinds && is_overridden(row, given))
            list_add(&arguments->view.options, "--kinds=*");
        if (!row || is_overridden(row, given))
            continue;
        FOR_EACH(const char *, value, setting->values)
            if ((error = row->take(value, (char *)arguments + row->field)))
                return format("%s: %s", setting->place, error);
        arguments->narrowing.kinds_are_default |= row->take == take_more_kinds;
    }
    return NULL;
}

static void enter_named_directory(const struct command *command, char **words)
{
    while (*words && strcmp(*words++, "--") != 0)
        continue;
    if (*words && chdir(*words) != 0)
        refuse(command, format("cannot enter %s: %s", *words, strerror(errno)));
}

void arguments_parse(const struct command *command, int argc, char **argv, struct arguments *arguments)
{
    const char *error = NULL;
    struct list given = {0};
    int code;

    if (command->names_directory)
        enter_named_directory(command, argv);
    *arguments = (struct arguments){command->id, .policy.failing = problem_defaults(), .render = render_text,
                                    .rank_wait = DEFAULT_RANK_WAIT};
    /* After a mistake we read on, to learn which files must not keep an earlier run's report. */
    while ((code = next_option(command, argc, argv, NULL)) != -1) {
        const struct option_row *row = row_for(command, code);

        if (!error && row && !row->take)
            show_help(command);
        keep_first(&error, take_option(row, code, argv[optind - 1], arguments));
        if (row)
            list_add(&given, row);
    }
    keep_first(&error, take_settings(command, &given, arguments));
    keep_first(&error, take_operands(command, argv + optind, arguments));
    if (getenv("LEAKTRAIL_PROJECT"))
        take_project(getenv("LEAKTRAIL_PROJECT"), arguments);
    arguments->policy.is_one_test_of_many = arguments->is_wrapper;
    if (command->id & LAUNCHING) {
        arguments->launch.job = job_from_environment();
        arguments->policy.one_rank = job_has_other_ranks(&arguments->launch.job);
        report_files_name_for_rank(arguments);
    }
    keep_first(&error, report_files_check(arguments));
    if (error) {
        report_files_void(arguments, error, format("See `leaktrail %s --help`.", command->name));
        refuse(command, error);
    }
    if (arguments->source == NEVER)
        source_forbid_quoting();
}
