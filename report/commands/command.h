/* The commands, and the arguments and steps that they share. */
#pragma once

#include "account/policy.h"
#include "commands/narrow.h"
#include "render/render.h"
#include "system/launch.h"

enum command_id {
    RUN = 1,
    REPORT = 2,
    BASELINE = 4,
    DIFF = 8,
    POSTMORTEM = 16,
    PACK = 32,
    PROVOKE = 64,
};

enum when {
    AUTO,
    ALWAYS,
    NEVER,
};

struct arguments {
    enum command_id command;
    struct launch launch;
    struct policy policy;
    struct view view;
    struct narrowing narrowing;
    struct list suppression_files, problem_lists, report_files;
    enum when color, source;
    bool prints_suppressions, update, is_wrapper, ignores_settings;
    double rank_wait; /* in seconds */
    const char *output;
    int pid;
    int jobs;
    renderer *render;
};

struct command {
    enum command_id id;
    const char *name, *summary, *usage, *description, *statuses;
    int failure_status; /* for bad arguments, and for could not judge */
    int (*run)(struct arguments *arguments);
    bool names_directory; /* its first operand is where its options and settings are to be read */
};

extern const struct command run_command, report_command, baseline_command, diff_command, postmortem_command,
    pack_command, provoke_command, so_far_command;

/* Exits after --help, and after a message about bad arguments. */
void arguments_parse(const struct command *command, int argc, char **argv, struct arguments *arguments);

/* Reads the suppression files and the baseline that the arguments name. Returns false, with the causes in the
 * result's `unjudged`. */
bool arguments_read_files(struct arguments *arguments, struct list *entries, struct result *result);
/* Loads and judges the dumps, and compares with `entries` if there is a baseline. */
void arguments_judge(const struct arguments *arguments, const char *prefix, const struct list *entries,
                     struct result *result);
