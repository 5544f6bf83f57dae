#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "commands/command.h"
#include "kernel/watch.h"
#include "model/finding.h"

static const struct command *const commands[] = {&run_command,     &report_command,     &baseline_command,
                                                 &diff_command,    &postmortem_command, &pack_command,
                                                 &provoke_command, &so_far_command,     NULL};

static void show_usage(FILE *out)
{
    fputs("Usage: leaktrail COMMAND [ARGUMENT]...\n\n"
          "Tells which test leaked which resource, from which line, and whether that is new.\n\nCommands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->summary) /* the others are not for people */
            fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with `leaktrail run -- pytest`, or any other test command.\n"
          "See `leaktrail COMMAND --help` for more, and `leaktrail --version` for what is built in.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    struct arguments arguments;

    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            failure_status = commands[i]->failure_status;
            arguments_parse(commands[i], argc - 1, argv + 1, &arguments);
            return commands[i]->run(&arguments);
        }
    }
    if (strcmp(name, "--version") == 0) {
        printf("leaktrail " LT_VERSION "\nfamilies: " LT_FAMILIES "\nkinds: %s\nbpf: %s\n", kind_names(),
               bpf_is_built_in() ? "built in" : "not built in");
        return 0;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        show_usage(stdout);
        return 0;
    }
    if (*name)
        fprintf(stderr, "leaktrail: '%s' is no command.\n", text_printable(name));
    show_usage(stderr);
    return failure_status;
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, 0);
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "leaktrail: cannot write the output: %s\n", strerror(errno));
    return failure_status;
}
