#include "commands/values.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "commands/formats.h"
#include "commands/output.h"
#include "interpose/format/limits.h"
#include "model/finding.h"
#include "symbols/owner.h"
#include "symbols/source.h"

#define MAX_JOBS 1024
#define LONGEST_TIMEOUT 1e7

const char *take_flag(const char *value, void *flag)
{
    (void)value;
    *(bool *)flag = true;
    return NULL;
}

const char *take_text(const char *value, void *text)
{
    *(const char **)text = value;
    return NULL;
}

const char *take_item(const char *value, void *list)
{
    list_add(list, value);
    return NULL;
}

const char *take_pattern(const char *value, void *list)
{
    return take_item(intern(value), list);
}

const char *take_test(const char *value, void *text)
{
    return strlen(value) > LT_MAX_STRING ? format("a test's name is limited to %d bytes", LT_MAX_STRING)
                                         : take_text(value, text);
}

const char *take_pid(const char *value, void *field)
{
    int *pid = field;

    *pid = !value[strspn(value, "0123456789")] && strlen(value) < 10 ? (int)strtol(value, NULL, 10) : 0;
    return *pid ? NULL : format("'%s' is no process id", value);
}

const char *take_jobs(const char *value, void *jobs)
{
    return take_pid(value, jobs) || *(int *)jobs > MAX_JOBS
               ? format("'%s' is no number of runs; give one from 1 to %d", value, MAX_JOBS)
               : NULL;
}

const char *take_site(const char *value, void *text)
{
    return lt_site_key(value)
               ? take_text(value, text)
               : format("'%s' is no site; copy one from the report of `leaktrail provoke`", value);
}

const char *take_seconds(const char *value, void *field)
{
    char *rest;
    double seconds = *(double *)field = strtod(value, &rest);

    if (!*rest && seconds > 0 && seconds <= LONGEST_TIMEOUT)
        return NULL;
    return format("'%s' is no timeout; give a number of seconds above 0 and up to %.0f, such as 90 or 0.5",
                  value, LONGEST_TIMEOUT);
}

const char *take_kinds(const char *value, void *text)
{
    struct lt_kind_set kinds;
    const char *word = lt_kinds_parse(&kinds, value);

    take_text(value, text);
    if (!word)
        return NULL;
    return format("'%s' selects no kind at '%.*s'; the kinds are %s", value, (int)strcspn(word, ", "), word,
                  kind_names());
}

const char *take_more_kinds(const char *value, void *text)
{
    const char *earlier = *(const char **)text;

    return take_kinds(earlier ? format("%s,%s", earlier, value) : value, text);
}

const char *take_repeat(const char *value, void *text)
{
    return lt_repeat_parse(value) ? take_text(value, text)
                                  : format("'%s' is no number of rounds; give one from 1 to %d, such as 5",
                                           value, LT_MAX_REPEAT);
}

const char *take_limits(const char *value, void *text)
{
    const char *earlier = *(const char **)text, *all = earlier ? format("%s,%s", earlier, value) : value;
    const char *word = lt_limits_parse(&(struct lt_limits){0}, all);

    return word ? format("'%.*s' is no limit; give up to %d, each a kind other than py_object and a whole "
                         "number, as in "
                         "heap=200M,fd=64. `leaktrail --version` lists the kinds",
                         (int)strcspn(word, ", "), word, LT_MAX_LIMITS)
                : take_text(all, text);
}

const char *take_when(const char *value, void *when)
{
    static const char *const words[] = {[AUTO] = "auto", [ALWAYS] = "always", [NEVER] = "never"};

    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcmp(value, words[i]) == 0) {
            *(enum when *)when = (enum when)i;
            return NULL;
        }
    }
    return format("'%s' is not auto, always or never", value);
}

const char *take_format(const char *value, void *render)
{
    return format_parse(value, render);
}

const char *take_report_file(const char *value, void *files)
{
    return report_files_add(files, value);
}

const char *take_source_root(const char *value, void *arguments)
{
    const char *error = source_set_root(value);

    (void)arguments;
    return error ? format("cannot use %s as the source root: %s", value, error) : NULL;
}

const char *take_project(const char *value, void *arguments)
{
    (void)arguments;
    for (char *rest = format("%s", value), *pattern; (pattern = strsep(&rest, ",:"));) {
        char real[PATH_MAX];

        project_add_pattern(
            strchr(pattern, '/') && !strchr("/*", *pattern) && realpath(pattern, real) ? real : pattern);
    }
    return NULL;
}

/* Several lists count as one. */
const char *take_problems(const char *value, void *all)
{
    unsigned added = 0, dropped = 0, defaults = problem_defaults();
    struct arguments *arguments = all;

    list_add(&arguments->problem_lists, value);
    char *words = text_join(&arguments->problem_lists, ",");
    for (const char *word; (word = strsep(&words, ", "));) {
        enum problem problem = problem_named(word + (*word == '-'));

        if (strcmp(word, "unwatched") == 0)
            arguments->policy.fail_on_unwatched = true;
        else if (problem != PROBLEMS)
            *(*word == '-' ? &dropped : &added) |= 1U << problem;
        else if (*word)
            return format("'%s' is no problem; choose from %s and unwatched", word, problem_names());
    }
    arguments->policy.failing = ((added & defaults ? 0 : defaults) | added) & ~dropped;
    return NULL;
}
