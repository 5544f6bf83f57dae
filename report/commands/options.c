/* One table gives each option's parser and its help. */
#include <getopt.h>
#include <stdlib.h>

#include "base/text.h"
#include "commands/output.h"
#include "render/formats.h"
#include "symbols/source.h"

enum option_id {
    OUTPUT_DIRECTORY,
    OUTPUT_FILE,
    OUTPUT_PACK,
    PID,
    UPDATE,
    TIMEOUT,
    RANK_WAIT,
    TEST,
    KINDS,
    NO_GC,
    BPF,
    WRAPPER,
    BASELINE_FILE,
    ONLY_TESTS,
    ONLY_KINDS,
    ONLY_KINDS_ALIAS,
    FORMAT,
    WRITE,
    PRINT_SUPPRESSIONS,
    ALL,
    COLOR,
    SOURCE,
    SOURCE_ROOT,
    SUPPRESSIONS,
    FAIL_ON,
    STRICT,
    HELP,
    OPTIONS,
    FIRST_CODE = 256
};

#define JUDGING (RUN | REPORT | BASELINE | DIFF | POSTMORTEM)
#define SHOWING (RUN | REPORT | DIFF | POSTMORTEM)
#define LONGEST_TIMEOUT 1e7
#define DEFAULT_RANK_WAIT 60

static const struct option_row {
    const char *name;
    char letter;
    unsigned commands;
    const char *value, *help;
} rows[OPTIONS] = {
    [OUTPUT_DIRECTORY] = {"output", 'o', RUN, "DIR",
                          "Keep the dumps in DIR, which is made if it is missing (LEAKTRAIL_DIR).\n"
                          "Without it they go to a temporary one, removed if the run is clean."},
    [OUTPUT_FILE] = {"output", 'o', BASELINE, "FILE", "The baseline to write."},
    [OUTPUT_PACK] = {"output", 'o', PACK, "FILE", "The pack to write."},
    [PID] = {"pid", 0, POSTMORTEM, "PID", "Look at a running process, without stopping it."},
    [UPDATE] = {"update", 0, BASELINE, NULL,
                "Replace only the lines of the tests that ran, and keep the others."},
    [TIMEOUT] = {"timeout", 0, RUN, "SECONDS",
                 "After this long, report a hang and kill the command and its descendants."},
    [RANK_WAIT] = {"rank-wait", 0, RUN, "SECONDS",
                   "As a rank of an MPI job, wait up to this long for the other ranks'\n"
                   "reports before failing, which ends the job. The default is 60."},
    [TEST] = {"test", 0, RUN, "NAME", "Name the test that the command is (LEAKTRAIL_TEST)."},
    [KINDS] = {"kinds", 0, RUN, "LIST",
               "Judge only some kinds, as in fd,ibv_*, or drop one, as in\n"
               "--kinds=-heap (LEAKTRAIL_KINDS). `leaktrail --version` lists them."},
    [NO_GC] = {"no-gc", 0, RUN, NULL, "Do not collect Python's garbage after a test (LEAKTRAIL_NO_GC=1)."},
    [BPF] = {"bpf", 0, RUN, NULL,
             "Also watch descriptors and mappings from the kernel, for static and Go\n"
             "programs and raw system calls (LEAKTRAIL_BPF=1). It needs root."},
    [WRAPPER] = {"wrapper", 0, RUN, NULL,
                 "Wrap one test of CTest, Meson or Automake: name it after the command,\n"
                 "print nothing if it is clean, exit with 99 for 23 and 125, and die\n"
                 "of the signal that it dies of."},
    [BASELINE_FILE] = {"baseline", 0, RUN | DIFF, "FILE",
                       "Fail only on findings that are new or have grown since FILE."},
    [ONLY_TESTS] = {"test", 0, REPORT | DIFF, "PATTERN",
                    "Show and judge only the tests with PATTERN in their names. It may\n"
                    "use * ^ $, and may be given more than once."},
    [ONLY_KINDS] = {"kind", 0, REPORT | DIFF, "LIST",
                    "Show and judge only some kinds, as in fd,ibv_* or --kind=-heap."},
    [ONLY_KINDS_ALIAS] = {"kinds", 0, REPORT | DIFF, "LIST", ""},
    [FORMAT] = {"format", 0, SHOWING, "FORMAT",
                "The format of the report, which is text by default. One of:"},
    [WRITE] = {"write", 0, RUN | REPORT | DIFF, "FORMAT:FILE",
               "Also write the report to FILE, whatever the verdict. May be given\n"
               "more than once."},
    [PRINT_SUPPRESSIONS] = {"print-suppressions", 0, REPORT | DIFF, NULL,
                            "In place of the report, print for each finding that fails the\n"
                            "suppression that hides just that one."},
    [ALL] = {"all", 0, SHOWING, NULL, "In text, show every finding and note, with whole stacks."},
    [COLOR] = {"color", 0, SHOWING, "WHEN",
               "auto, always or never. With auto, text on a terminal has colours,\n"
               "unless NO_COLOR is set or TERM is dumb."},
    [SOURCE] = {"source", 0, SHOWING, "WHEN",
                "When to quote lines of source: auto, always or never. With auto,\n"
                "text has them only on a terminal. never holds for every format."},
    [SOURCE_ROOT] = {"source-root", 0, SHOWING, "DIR",
                     "The project's top directory; nothing outside it is quoted. By default\n"
                     "the git work tree that you are in, or else the current directory."},
    [SUPPRESSIONS] = {"suppressions", 0, JUDGING, "FILE",
                      "Hide findings that match a line of FILE: leak:PATTERN for the heap,\n"
                      "or KIND:PATTERN. A pattern matches part of a function, file or module\n"
                      "in the stack, and may use * ^ $. May be given more than once."},
    [FAIL_ON] = {"fail-on", 0, JUDGING, "PROBLEMS",
                 "What fails, as a list. retained and unwatched add to the default\n"
                 "set, and -late-release takes from it. Naming any problem that fails\n"
                 "by default, as in leak,crash, makes the list the whole set."},
    [STRICT] = {"strict", 0, JUDGING, NULL, "Notes fail too."},
    [HELP] = {"help", 'h', JUDGING | PACK, NULL, "Show this help."},
};

_Noreturn static void refuse(const struct command *command, const char *message)
{
    fprintf(stderr, "leaktrail %s: %s\nUsage: %s\nSee `leaktrail %s --help`.\n", command->name,
            printable(message), command->usage, command->name);
    exit(command->failure_status);
}

_Noreturn static void show_help(const struct command *command)
{
    printf("Usage: %s\n\n%s\n\nOptions:\n", command->usage, command->description);
    for (const struct option_row *row = rows; row < rows + OPTIONS; row++) {
        const char *label = format("%s--%s %s", row->letter ? format("-%c, ", row->letter) : "", row->name,
                                   row->value ? row->value : "");

        for (const char *text = row->help; row->commands & command->id && *text; label = "") {
            size_t length = strcspn(text, "\n");

            printf("  %-22s%.*s\n", label, (int)length, text);
            text += length + (text[length] != '\0');
        }
        if (row == &rows[FORMAT] && row->commands & command->id)
            printf("  %-22s%s\n", "", format_names());
    }
    printf("\nExit status: %s\n", command->statuses);
    exit(0);
}

static const char *parse_problems(const char *list, struct policy *policy)
{
    unsigned added = 0, dropped = 0;
    char *words = format("%s", list);

    for (const char *word; (word = strsep(&words, ", "));) {
        enum problem problem = problem_named(word + (*word == '-'));
        struct list names = {(void **)problem_names, PROBLEMS, PROBLEMS};

        if (strcmp(word, "unwatched") == 0)
            policy->fail_on_unwatched = true;
        else if (problem != PROBLEMS)
            *(*word == '-' ? &dropped : &added) |= 1U << problem;
        else if (*word)
            return format("'%s' is no problem; choose from %s and unwatched", word,
                          join(&names, PROBLEMS, ", "));
    }
    policy->failing = ((added & DEFAULT_FAILING ? 0 : DEFAULT_FAILING) | added) & ~dropped;
    return NULL;
}

static const char *check_kinds(const char *list)
{
    struct lt_kind_set kinds;
    const char *word = lt_kinds_parse(&kinds, list);

    if (!word)
        return NULL;
    return format("'%s' selects no kind at '%.*s'; the kinds are %s", list, (int)strcspn(word, ", "), word,
                  kind_names());
}

static const char *parse_seconds(const char *text, double *seconds)
{
    char *rest;

    *seconds = strtod(text, &rest);
    return !*rest && *seconds > 0 && *seconds <= LONGEST_TIMEOUT
               ? NULL
               : format(
                     "'%s' is no timeout; give a number of seconds above 0 and up to %.0f, such as 90 or 0.5",
                     text, LONGEST_TIMEOUT);
}

static const char *parse_when(const char *text, enum when *when)
{
    static const char *const words[] = {[AUTO] = "auto", [ALWAYS] = "always", [NEVER] = "never"};

    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcmp(text, words[i]) == 0) {
            *when = (enum when)i;
            return NULL;
        }
    }
    return format("'%s' is not auto, always or never", text);
}

static const char *apply_to_output(enum option_id id, const char *value, struct arguments *arguments)
{
    const char *error;

    switch (id) {
    case FORMAT:
        if (!format_named(value))
            return format("'%s' is no format; choose from %s", value, format_names());
        arguments->render = format_named(value)->render;
        return NULL;
    case WRITE:
        return add_report_file(arguments, value);
    case PRINT_SUPPRESSIONS:
        arguments->prints_suppressions = true;
        return NULL;
    case ALL:
        arguments->view.all = true;
        return NULL;
    case COLOR:
        return parse_when(value, &arguments->color);
    case SOURCE:
        return parse_when(value, &arguments->source);
    default:
        error = set_source_root(value);
        return error ? format("cannot use %s as the source root: %s", value, error) : NULL;
    }
}

static const char *apply(enum option_id id, const char *value, struct arguments *arguments)
{
    if (rows[id].value && !*value)
        return format("--%s needs a value", rows[id].name);
    if (id >= SUPPRESSIONS)
        list_add(&arguments->view.options,
                 rows[id].value ? format("--%s=%s", rows[id].name, value) : format("--%s", rows[id].name));
    switch (id) {
    case OUTPUT_DIRECTORY:
    case OUTPUT_FILE:
    case OUTPUT_PACK:
        arguments->output = value;
        break;
    case PID:
        arguments->pid = strspn(value, "0123456789") == strlen(value) && strlen(value) < 10
                             ? (int)strtol(value, NULL, 10)
                             : 0;
        return arguments->pid ? NULL : format("'%s' is no process id", value);
    case TIMEOUT:
        return parse_seconds(value, &arguments->launch.timeout);
    case RANK_WAIT:
        return parse_seconds(value, &arguments->rank_wait);
    case UPDATE:
        arguments->update = true;
        break;
    case TEST:
        arguments->launch.test = value;
        return strlen(value) > LT_MAX_STRING ? format("a test's name is limited to %d bytes", LT_MAX_STRING)
                                             : NULL;
    case KINDS:
        arguments->launch.kinds = value;
        return check_kinds(value);
    case NO_GC:
        arguments->launch.no_gc = true;
        break;
    case BPF:
        arguments->launch.bpf = true;
        break;
    case WRAPPER:
        arguments->is_wrapper = true;
        break;
    case BASELINE_FILE:
        arguments->view.baseline = value;
        break;
    case ONLY_TESTS:
        list_add(&arguments->narrowing.patterns, intern(value));
        break;
    case ONLY_KINDS:
    case ONLY_KINDS_ALIAS:
        arguments->narrowing.kinds =
            arguments->narrowing.kinds ? format("%s,%s", arguments->narrowing.kinds, value) : value;
        return check_kinds(arguments->narrowing.kinds);
    case SUPPRESSIONS:
        list_add(&arguments->suppression_files, value);
        break;
    case FAIL_ON:
        list_add(&arguments->problem_lists, value);
        return parse_problems(join(&arguments->problem_lists, arguments->problem_lists.count, ","),
                              &arguments->policy);
    case STRICT:
        arguments->policy.strict = true;
        break;
    default:
        return apply_to_output(id, value, arguments);
    }
    return NULL;
}

static const char *take_operands(const struct command *command, char **operands, struct arguments *arguments)
{
    if (command->id == RUN) {
        arguments->launch.command = operands;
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

static enum option_id option_for(const struct command *command, int code)
{
    enum option_id id = 0;

    while (id < OPTIONS &&
           !(rows[id].commands & command->id && (code == rows[id].letter || code == FIRST_CODE + (int)id)))
        id++;
    return id;
}

static const char *take_option(const struct command *command, int code, const char *word,
                               struct arguments *arguments)
{
    enum option_id id = option_for(command, code);

    if (code == ':')
        return format("%s needs a value", word);
    if (code == '?' && (!optopt || optopt >= FIRST_CODE))
        return format("unknown option %s", word);
    if (id == OPTIONS)
        return format("unknown option -%c", code == '?' ? optopt : code);
    return id == HELP ? NULL : apply(id, optarg, arguments);
}

static void keep_first(const char **error, const char *another)
{
    *error = *error ? *error : another;
}

void parse_arguments(const struct command *command, int argc, char **argv, struct arguments *arguments)
{
    struct option options[OPTIONS + 1] = {{0}}, *next = options;
    const char *error = NULL;
    int code;

    *arguments = (struct arguments){
        .policy.failing = DEFAULT_FAILING, .render = render_text, .rank_wait = DEFAULT_RANK_WAIT};
    for (int id = 0; id < OPTIONS; id++)
        if (rows[id].commands & command->id)
            *next++ = (struct option){rows[id].name, rows[id].value != NULL, NULL, FIRST_CODE + id};
    /* The options of the command to run are not ours, even without "--". After a mistake we read on, to learn
     * which files must not keep an earlier run's report. */
    while ((code = getopt_long(argc, argv, command->id == RUN ? "+:ho:" : ":ho:", options, NULL)) != -1) {
        if (!error && option_for(command, code) == HELP)
            show_help(command);
        keep_first(&error, take_option(command, code, argv[optind - 1], arguments));
    }
    keep_first(&error, take_operands(command, argv + optind, arguments));
    if (command->id == RUN) {
        arguments->launch.job = job_from_environment();
        arguments->policy.one_rank = is_one_of_several(&arguments->launch.job);
        name_report_files_for_rank(arguments);
    }
    keep_first(&error, check_report_files(arguments));
    if (error) {
        void_report_files(arguments, error, format("See `leaktrail %s --help`.", command->name));
        refuse(command, error);
    }
    if (arguments->source == NEVER)
        forbid_quoting();
}
