/* GoogleTest prints a line's tag, such as "[ RUN      ] ", as a format by itself, and the rest with the next
 * call. Its lines come in this order, in every release from 1.7 on:
 *
 *     [==========] Running 2 tests from 1 test suite.
 *     [----------] Global test environment set-up.      (not in every round of --gtest_repeat)
 *     [----------] 2 tests from Suite
 *     [ RUN      ] Suite.Test
 *     [       OK ] Suite.Test                           (or FAILED, or SKIPPED)
 *     [----------] 2 tests from Suite (0 ms total)      (not with --gtest_print_time=0)
 *     [----------] Global test environment tear-down
 *     [==========] 2 tests from 1 test suite ran.
 *
 * A program's own printer may pass on any part of them, so the tests are counted against the totals. */
#include "runners/gtest.h"

#include <fcntl.h>
#include <pthread.h>

#include "core/ledger.h"
#include "core/options.h"
#include "core/text.h"
#include "format/known.h"
#include "life/boundary.h"
#include "life/rounds.h"
#include "os/image.h"
#include "runners/gtest_repeat.h"

enum tag {
    NO_TAG,
    ROUND,
    SECTION,
    RUN,
    OK,
    FAILED,
    SKIPPED,
    TAGS
};

static const char *const tags[TAGS] = {
    [ROUND] = "[==========] ", [SECTION] = "[----------] ", [RUN] = "[ RUN      ] ",
    [OK] = "[       OK ] ",    [FAILED] = "[  FAILED  ] ",  [SKIPPED] = "[  SKIPPED ] ",
};

/* What follows a tag. Each of these takes two strings. */
enum rest {
    OTHER,
    ROUND_BEGINS,
    ROUND_ENDS,
    SUITE_BEGINS,
    SUITE_ENDS,
    TEST_NAME,
    RESTS
};

static const char *const rests[RESTS] = {
    [ROUND_BEGINS] = "Running %s from %s.\n",
    [ROUND_ENDS] = "%s from %s ran.",
    [SUITE_BEGINS] = "%s from %s",
    [SUITE_ENDS] = "%s from %s (%s ms total)\n\n",
    [TEST_NAME] = "%s.%s",
};

_Thread_local bool lt_runs_gtest;

/* Names are GoogleTest's own strings, which stay where they are. They are kept inverted, so that the scan
 * does not follow them, and compared by address, so that a test which prints the same text ends nothing. */
static struct {
    uint64_t scope;
    uintptr_t suite, name;
    uintptr_t frame; /* where on the stack its line was printed; zero between tests */
} test;

static struct {
    uint64_t scope;
    uintptr_t name;
    uint64_t tests_left;
} suite;

static char latest_name[LT_MAX_STRING + 1]; /* of a scope */
static uint64_t environments;
static bool environments_torn_down;
static enum tag last_tag;
static bool in_round;
static uint64_t tests_seen; /* in this round */
static bool missed_some;

static void set_flag(enum lt_process_flag flag, bool on)
{
    if (lt_enter_locked()) {
        lt_ledger->flags = on ? lt_ledger->flags | flag : lt_ledger->flags & ~(uint32_t)flag;
        lt_leave_locked();
    }
}

static void note_missed(void)
{
    missed_some = true;
    set_flag(LT_UNMARKED_TESTS, true);
}

static void count_test(void)
{
    if (tests_seen++ == 0 && !missed_some)
        set_flag(LT_UNMARKED_TESTS, false);
}

static uint64_t begin_scope(const char *first, const char *separator, const char *last, bool is_fixture)
{
    lt_format(latest_name, sizeof latest_name, "%s%s%s", first, separator, last);
    return lt_boundary_begin(latest_name, (is_fixture ? LT_BEGIN_FIXTURE : LT_BEGIN_ROUND) |
                                              (lt_gtest_iteration_is_added() ? LT_BEGIN_ADDED : 0));
}

static void suspend(uint64_t scope)
{
    if (scope)
        lt_boundary_suspend(scope);
}

static void end_test(enum lt_outcome outcome)
{
    lt_boundary_end(test.scope, outcome);
    test.frame = 0;
    lt_gtest_set_reporting(true);
    /* No line says that TearDownTestSuite() begins. */
    if (suite.tests_left && --suite.tests_left == 0)
        lt_boundary_teardown(suite.scope);
}

/* For a test whose last line the printer left out. */
static void abandon_test(void)
{
    if (test.frame) {
        note_missed();
        end_test(LT_OUTCOME_UNKNOWN);
    }
}

static void begin_test(const char *suite_name, const char *name, uintptr_t frame)
{
    /* What a test itself prints comes from deeper in the stack. */
    if (test.frame && frame != test.frame)
        return;
    abandon_test();
    suspend(suite.scope ? suite.scope : environments);
    count_test();
    lt_gtest_set_reporting(false);
    test.suite = ~(uintptr_t)suite_name;
    test.name = ~(uintptr_t)name;
    test.frame = frame;
    test.scope = begin_scope(suite_name, ".", name, false);
}

static void take_test_line(enum tag tag, const char *suite_name, const char *name, uintptr_t frame)
{
    if (tag == RUN)
        begin_test(suite_name, name, frame);
    else if (test.frame && test.suite == ~(uintptr_t)suite_name && test.name == ~(uintptr_t)name)
        end_test(tag == OK ? LT_PASSED : tag == FAILED ? LT_FAILED : LT_SKIPPED);
}

static void end_suite(void)
{
    if (suite.scope)
        lt_boundary_end(suite.scope, LT_OUTCOME_UNKNOWN);
    suite.scope = suite.name = suite.tests_left = 0;
}

static void begin_suite(const char *count, const char *name)
{
    end_suite();
    suspend(environments);
    suite.name = ~(uintptr_t)name;
    suite.tests_left = lt_parse_number(&count, 10);
    suite.scope = begin_scope(name, " ", "[suite fixture]", true);
}

static bool begins_with(const char *text, const char *start)
{
    while (*start && *text == *start)
        text++, start++;
    return !*start;
}

static void take_section_line(const char *format, enum rest rest, const char *count, const char *name)
{
    if (rest == SUITE_ENDS && suite.name == ~(uintptr_t)name) {
        abandon_test();
        end_suite();
    } else if (test.frame) {
        return;
    } else if (rest == SUITE_BEGINS) {
        begin_suite(count, name);
    } else if (begins_with(format, "Global test environment set-up") && !environments) {
        environments = begin_scope("Environment", " ", "[global fixture]", true);
    } else if (begins_with(format, "Global test environment tear-down")) {
        end_suite();
        lt_boundary_teardown(environments);
        environments_torn_down = true;
    }
}

static void begin_round(void)
{
    in_round = true;
    lt_gtest_iteration_begins();
}

static void end_round(const char *count)
{
    end_suite();
    lt_gtest_set_reporting(false);
    if (!lt_options.repeat)
        lt_tests_are_over();
    /* The Environment objects are destroyed later still, and with them whatever their members hold. */
    if (environments && environments_torn_down) {
        lt_boundary_hand_to_process(environments);
        environments = 0;
    }
    environments_torn_down = false;
    if (lt_parse_number(&count, 10) != tests_seen)
        note_missed();
    else if (!missed_some)
        set_flag(LT_UNMARKED_TESTS, false);
    tests_seen = 0;
    in_round = false;
}

/* Zero if it is not in the table. */
static unsigned index_of(const char *format, const char *const *table, unsigned count)
{
    while (--count && !lt_same_name(format, table[count]))
        continue;
    return count;
}

bool lt_gtest_wants_strings(const char *format)
{
    return last_tag && index_of(format, rests, RESTS);
}

bool lt_gtest_prints(const char *format, const char *first, const char *second)
{
    enum rest rest = first && second ? index_of(format, rests, RESTS) : OTHER;
    enum tag tag = last_tag;

    /* The end of a tag's colour. */
    if (lt_same_name(format, "\033[m"))
        return false;
    if ((last_tag = index_of(format, tags, TAGS))) {
        if (last_tag == FAILED && !test.frame)
            lt_gtest_note_failure();
        return true;
    }
    if (tag == ROUND && rest == ROUND_ENDS && !test.frame)
        end_round(first);
    else if (!in_round && tag == ROUND && rest == ROUND_BEGINS)
        begin_round();
    else if (!in_round)
        return false;
    else if ((tag == RUN || tag == OK || tag == FAILED || tag == SKIPPED) && rest == TEST_NAME)
        take_test_line(tag, first, second, (uintptr_t)__builtin_frame_address(0));
    else if (tag == SECTION)
        take_section_line(format, rest, first, second);
    return false;
}

static unsigned header_depth;
static bool header_repeats;

/* A listener may mark the tests, beside the default printer or in its place. */
bool lt_gtest_header_begins(const char *name)
{
    if (header_depth++ > 0)
        return false;
    if (!test.frame)
        count_test();
    header_repeats = test.frame && name && lt_same_name(name, latest_name);
    return header_repeats;
}

bool lt_gtest_header_ends(void)
{
    return header_depth && --header_depth == 0 && header_repeats;
}

/* A death test forks with standard error going to a file of GoogleTest's. */
static void after_fork_in_child(void)
{
    char path[512];
    bool is_death_test = false;

    if (lt_runs_gtest && lt_enter()) {
        is_death_test =
            lt_read_link("/proc/self/fd/2", path, sizeof path) && strstr(path, lt_gtest_capture_file);
        lt_leave();
    }
    if (is_death_test)
        set_flag(LT_DEATH_TEST, true);
}

struct search {
    const char *option;
    bool found;
};

static int search_arguments(int fd, void *context)
{
    struct search *search = context;
    const char *expected = NULL;
    char bytes[512];
    long size;

    while ((size = lt_read(fd, bytes, sizeof bytes)) > 0) {
        for (const char *at = bytes; at < bytes + size; at++) {
            expected = !*at ? search->option : expected && *expected == *at ? expected + 1 : NULL;
            search->found |= expected && !*expected;
        }
    }
    return 0;
}

/* GoogleTest has taken its options out of argv by now, but the kernel's view still has them. */
static bool was_given(const char *option)
{
    struct search search = {option, false};

    if (lt_enter()) {
        lt_with_file("/proc/self/cmdline", O_RDONLY, search_arguments, &search);
        lt_leave();
    }
    return search.found;
}

bool lt_gtest_start(void)
{
    static atomic_flag started = ATOMIC_FLAG_INIT;

    if (!*lt_recording || atomic_flag_test_and_set(&started))
        return false;
    if (was_given(lt_gtest_death_option)) {
        set_flag(LT_DEATH_TEST, true);
    } else if (!was_given(lt_gtest_list_option)) {
        set_flag(LT_UNMARKED_TESTS, true);
        lt_runs_gtest = true;
        pthread_atfork(NULL, NULL, after_fork_in_child);
    }
    return lt_runs_gtest && lt_gtest_repeat_start(lt_options.repeat && was_given(lt_gtest_repeat_option));
}
