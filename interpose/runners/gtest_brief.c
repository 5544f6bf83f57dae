#include "runners/gtest_brief.h"

#include "format/known.h"

/* The loader's: it points to argc, which argv follows. */
extern long *__libc_stack_end;

enum stage {
    BEFORE_TESTS = 1,
    IN_TESTS = 2,
    IN_SUMMARY = 4,
    IN_LISTS = 8, /* of the tests that were skipped or failed */
};

/* The beginnings of the lines that the brief printer lacks, and when. */
static const struct {
    const char *start;
    unsigned stages;
} unwanted[] = {
    {"\nRepeating all tests (iteration %d)", ~IN_TESTS},
    {"Note: %s filter = ", ~IN_TESTS},
    {"Note: This is test shard ", ~IN_TESTS},
    {"Note: Randomizing tests' orders ", ~IN_TESTS},
    {"[==========] ", ~IN_TESTS},
    {"[----------] ", IN_TESTS},
    {"[ RUN      ] ", IN_TESTS},
    {"[       OK ] ", IN_TESTS},
    {"[ DISABLED ] ", IN_TESTS},
    {"[  SKIPPED ] ", IN_TESTS | IN_LISTS},
    {"[  FAILED  ] ", IN_SUMMARY | IN_LISTS},
    {"\n%2d FAILED ", IN_SUMMARY | IN_LISTS},
};

static bool is_brief;

/* Only the pointer in argv changes, so the kernel's view of the command stays as it was. */
const char *lt_gtest_brief_take_over(const char *value)
{
    static char turned_off[] = "--gtest_brief=0";
    const size_t length = strlen(lt_gtest_brief_option);
    char **argv = (char **)(__libc_stack_end + 1);

    if (!*lt_recording || argv[0] != program_invocation_name)
        return value;
    is_brief |= value && strcmp(value, "0") != 0;
    for (char **word = argv + 1; *word; word++) {
        if (*word == turned_off || strncmp(*word, lt_gtest_brief_option, length) != 0 ||
            !strchr("=", (*word)[length]))
            continue;
        is_brief = !(*word)[length] || !(*word)[length + 1] || !strchr("0fF", (*word)[length + 1]);
        *word = turned_off;
    }
    return NULL;
}

bool lt_gtest_is_brief(void)
{
    return is_brief;
}

static bool is_unwanted(const char *format, enum stage stage)
{
    for (size_t i = 0; i < LT_COUNT(unwanted); i++)
        if (unwanted[i].stages & stage && strncmp(format, unwanted[i].start, strlen(unwanted[i].start)) == 0)
            return true;
    return false;
}

const char *lt_gtest_brief_format(const char *format, const char **colour, const void *caller)
{
    static const void
        *tag_printer; /* one function prints every tag, and a test that imitates one is another */
    static enum stage stage = BEFORE_TESTS;
    static bool in_unwanted_line, was_unwanted;
    static const char *held_colour;

    if (strcmp(format, LT_GTEST_COLOUR) == 0) {
        held_colour = *colour;
        return *colour = NULL;
    }
    if (strcmp(format, "\033[m") == 0)
        return was_unwanted ? NULL : format;
    if (!tag_printer && strcmp(format, "[==========] ") == 0)
        tag_printer = caller;
    bool is_imitation = *format == '[' && caller != tag_printer;
    was_unwanted = in_unwanted_line || (!is_imitation && is_unwanted(format, stage));
    in_unwanted_line = was_unwanted && (!*format || format[strlen(format) - 1] != '\n');
    *colour = was_unwanted ? NULL : held_colour;
    held_colour = NULL;
    if (!is_imitation && strcmp(format, "[==========] ") == 0)
        stage = stage == IN_TESTS ? IN_SUMMARY : IN_TESTS;
    if (stage == IN_SUMMARY && !was_unwanted && strcmp(format, "%s, listed below:\n") == 0) {
        stage = IN_LISTS;
        return "%s.\n";
    }
    return was_unwanted ? NULL : format;
}
