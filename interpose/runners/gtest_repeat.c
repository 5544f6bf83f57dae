#include "runners/gtest_repeat.h"

#include "core/options.h"
#include "core/text.h"
#include "life/rounds.h"

/* The beginnings of GoogleTest's lines that have no tag. */
static const char *const untagged[] = {
    "Note: ", "[  PASSED  ] ", "\n%2d FAILED %s\n", "  YOU HAVE %d DISABLED", "[ DISABLED ] ", "\033["};
static const char announcement[] = "\nRepeating all tests (iteration %d)";

static bool was_asked, is_ours, in_hidden_line, in_report;
static unsigned iterations, first_failure;

const char *lt_gtest_repeat_value(void)
{
    static char text[8];

    if (!lt_options.repeat || !*lt_recording)
        return NULL;
    was_asked = true;
    lt_format(text, sizeof text, "%u", LT_WARM_UP_ROUNDS + lt_options.repeat);
    return text;
}

bool lt_gtest_repeat_start(bool has_own_option)
{
    is_ours = was_asked && !has_own_option;
    return is_ours;
}

void lt_gtest_iteration_begins(void)
{
    iterations++;
}

bool lt_gtest_iteration_is_added(void)
{
    return is_ours && iterations > 1;
}

void lt_gtest_note_failure(void)
{
    first_failure = first_failure ? first_failure : iterations;
}

bool lt_gtest_failed_only_when_repeated(void)
{
    return is_ours && first_failure > 1;
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool lt_gtest_hides(const char *format, bool opens_line)
{
    static bool is_past_first, was_hidden;
    size_t length = strlen(format);

    if (!is_ours)
        return false;
    /* An iteration is announced before its first tag. */
    if (begins_with(format, announcement)) {
        is_past_first = iterations > 0;
        return true;
    }
    for (size_t i = 0; i < LT_COUNT(untagged); i++)
        opens_line |= begins_with(format, untagged[i]);
    if (is_past_first && strstr(format, ": Failure\n")) {
        lt_round_note_failure(format);
        opens_line = true;
    }
    opens_line |= strstr(format, ": Skipped\n") || (was_hidden && strcmp(format, "\n") == 0);
    was_hidden = is_past_first && (opens_line || in_hidden_line);
    if (!was_hidden)
        return false;
    /* A colour's end may follow the end of its line. */
    if (!begins_with(format, "\033["))
        in_hidden_line = length && format[length - 1] != '\n';
    return true;
}

void lt_gtest_set_reporting(bool is_reporting)
{
    in_report = is_reporting;
}

bool lt_gtest_hides_file(const char *path, const char *mode)
{
    const char *suffix = in_report && lt_gtest_iteration_is_added() ? strrchr(path, '.') : NULL;

    return suffix && strcmp(mode, "w") == 0 && (strcmp(suffix, ".xml") == 0 || strcmp(suffix, ".json") == 0);
}
