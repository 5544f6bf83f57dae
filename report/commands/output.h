/* Where a result goes: to a standard stream, and to the files of --write. */
#pragma once

#include "commands/command.h"

/* Returns NULL, or what is wrong with FORMAT:FILE. */
const char *report_files_add(struct list *files, const char *request);
/* Where several ranks are given the same arguments, report.xml becomes report.rank2.xml. */
void report_files_name_for_rank(const struct arguments *arguments);
/* Drops each file that is also an input or is named twice, and returns why; or NULL if there is none. */
const char *report_files_check(struct arguments *arguments);

/* Until there is a verdict, each file says that there is none, and why. So whatever ends this process, an
 * earlier run's report does not pass for this one's. */
void report_files_void(const struct arguments *arguments, const char *cause, const char *remedy);
void report_files_begin(const struct arguments *arguments);
/* A file that cannot be written makes the result unjudged, which the other files then say. */
void report_files_write(const struct arguments *arguments, struct result *result);

void result_print(FILE *out, const struct arguments *arguments, const struct result *result);

/* For the commands that print no report. */
void warnings_print(const struct list *warnings);
