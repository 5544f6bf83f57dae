/* Where a result goes: to a standard stream, and to the files of --write. */
#pragma once

#include "commands/command.h"

/* Returns NULL, or what is wrong with FORMAT:FILE. */
const char *add_report_file(struct list *files, const char *request);
/* Where several ranks are given the same arguments, report.xml becomes report.rank2.xml. */
void name_report_files_for_rank(const struct arguments *arguments);
/* Drops each file that is also an input or is named twice, and returns why; or NULL if there is none. */
const char *check_report_files(struct arguments *arguments);

/* Until there is a verdict, each file says that there is none, and why. So whatever ends this process, an
 * earlier run's report does not pass for this one's. */
void void_report_files(const struct arguments *arguments, const char *cause, const char *remedy);
void begin_report_files(const struct arguments *arguments);
/* A file that cannot be written becomes an obstacle, which the others then show. */
void write_report_files(const struct arguments *arguments, struct result *result);

void print_result(FILE *out, const struct arguments *arguments, const struct result *result);

/* For the commands that print no report. */
void print_warnings(const struct list *warnings);
