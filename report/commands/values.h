/* Each parses one kind of option value into its field, and returns NULL or what is wrong. */
#pragma once

const char *take_flag(const char *value, void *flag);
const char *take_text(const char *value, void *text);
const char *take_item(const char *value, void *list);
const char *take_pattern(const char *value, void *list);
const char *take_test(const char *value, void *text);
const char *take_pid(const char *value, void *field);
const char *take_jobs(const char *value, void *jobs);
const char *take_site(const char *value, void *text);
const char *take_seconds(const char *value, void *field);
const char *take_kinds(const char *value, void *text);
const char *take_more_kinds(const char *value, void *text);
const char *take_repeat(const char *value, void *text);
const char *take_limits(const char *value, void *text);
const char *take_when(const char *value, void *when);
const char *take_format(const char *value, void *render);
const char *take_report_file(const char *value, void *files);
const char *take_source_root(const char *value, void *arguments);
const char *take_project(const char *value, void *arguments);
const char *take_problems(const char *value, void *all);
