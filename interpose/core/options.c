#include "core/options.h"

#include "core/text.h"
#include "os/os.h"

struct lt_options lt_options;

/* Not getenv(): shells define their own, which does not work before main. */
static char **entry_for(const char *assignment)
{
    size_t length = strcspn(assignment, "=");
    char **entry = environ;

    while (*entry && !(strncmp(*entry, assignment, length) == 0 && (*entry)[length] == '='))
        entry++;
    return entry;
}

static const char *variable(const char *name)
{
    const char *entry = *entry_for(name);

    return entry && entry[strlen(name) + 1] ? entry + strlen(name) + 1 : NULL;
}

/* putenv(), without the heap. */
static void export(char *assignment)
{
    char **entry = entry_for(assignment), **copy;
    size_t count = (size_t)(entry - environ);

    if (*entry) {
        *entry = assignment;
    } else if ((copy = lt_map((count + 2) * sizeof *copy, -1, 0))) {
        memcpy(copy, environ, count * sizeof *copy);
        copy[count] = assignment;
        environ = copy;
    }
}

/* A descendant may start in another directory, so a relative name is made absolute for it too. */
static bool read_directory(const char *given)
{
    static char assignment[sizeof "LEAKTRAIL_DIR=" + sizeof lt_options.directory];
    struct lt_text text = lt_text_in(lt_options.directory, sizeof lt_options.directory);

    if (*given != '/') {
        if (!lt_current_directory(lt_options.directory, sizeof lt_options.directory))
            return false;
        text.at += strlen(text.at);
        lt_text_add(&text, "/");
    }
    lt_text_add(&text, given);
    if (text.at == text.last)
        return false;
    if (*given != '/') {
        lt_format(assignment, sizeof assignment, "LEAKTRAIL_DIR=%s", lt_options.directory);
        export(assignment);
    }
    return true;
}

static bool parse_id(const char **text, uint64_t *id)
{
    const char *start = *text;

    *id = lt_parse_number(text, 16);
    return *text - start == 16;
}

/* "RUN", "RUN.LAUNCH", or any other text. */
static void read_run(const char *given)
{
    static char assignment[sizeof "LEAKTRAIL_RUN=" + 16];
    const char *rest = given;
    uint64_t launch = 0;

    if (!given) {
        lt_options.run = lt_options.job.id ? lt_options.job.id : lt_random();
        lt_options.made_run = true;
        lt_format(assignment, sizeof assignment, "LEAKTRAIL_RUN=%016lx", lt_options.run);
        export(assignment);
    } else if (!parse_id(&rest, &lt_options.run) ||
               (*rest && (*rest++ != '.' || !parse_id(&rest, &launch) || *rest))) {
        lt_options.run = lt_hash(0, given, strlen(given));
        launch = 0;
    }
    lt_format(lt_options.prefix, sizeof lt_options.prefix, launch ? "%016lx.%016lx" : "%016lx",
              lt_options.run, launch);
}

static bool read_fail_at(const char *given)
{
    if (strncmp(given, LT_LIST_SITES, strlen(LT_LIST_SITES)) == 0)
        return lt_options.lists_sites = !lt_kinds_parse(&lt_options.listed, given + strlen(LT_LIST_SITES));
    return (lt_options.fail_at = lt_site_key(given)) != 0;
}

bool lt_options_read(void)
{
    const char *value = variable("LEAKTRAIL_DIR");

    if (!value || !read_directory(value))
        return false;
    lt_options.job = lt_job_read(variable);
    read_run(variable("LEAKTRAIL_RUN"));
    if ((value = variable("LEAKTRAIL_TEST"))) {
        static char test[LT_MAX_STRING + 1];

        lt_format(test, sizeof test, "%s", value);
        lt_options.test = test;
    }
    value = variable("LEAKTRAIL_KINDS");
    if (lt_kinds_parse(&lt_options.kinds, value ? value : "*"))
        lt_options.invalid = *entry_for("LEAKTRAIL_KINDS");
    if ((value = variable("LEAKTRAIL_REPEAT")) && !(lt_options.repeat = lt_repeat_parse(value)))
        lt_options.invalid = *entry_for("LEAKTRAIL_REPEAT");
    if ((value = variable("LEAKTRAIL_LIMIT")) && lt_limits_parse(&lt_options.limits, value))
        lt_options.invalid = *entry_for("LEAKTRAIL_LIMIT");
    if ((value = variable("LEAKTRAIL_FAIL_AT")) && !read_fail_at(value))
        lt_options.invalid = *entry_for("LEAKTRAIL_FAIL_AT");
    lt_options.free_stacks = (value = variable("LEAKTRAIL_FREE_STACKS")) && strcmp(value, "0") != 0;
    if ((value = variable("LEAKTRAIL_UNWIND"))) {
        if (strcmp(value, "libunwind") == 0)
            lt_options.unwinder = LT_UNWIND_LIBUNWIND;
        else if (strcmp(value, "check") == 0)
            lt_options.unwinder = LT_UNWIND_CHECK;
        else if (strcmp(value, "rules") != 0)
            lt_options.invalid = *entry_for("LEAKTRAIL_UNWIND");
    }
    return true;
}
