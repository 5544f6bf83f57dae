/* known.def, and the matcher that reads it. */
#include <fnmatch.h>

#include "check.h"
#include "interpose/format/known.h"

static void globs_agree_with_fnmatch(void)
{
    static const char *const patterns[] = {"",      "*",   "a*",     "*a",    "a*b*a", "*/a/*", "a[.-]*",
                                           "[!a]*", "**b", "[a-b]b", "[[]a]", "a[b",   "*[.-]"};
    static const char letters[] = "ab/.-[]";
    char text[6];

    for (unsigned number = 0; number < 1U << 15; number++) {
        for (unsigned i = 0; i < sizeof text; i++)
            text[i] = i < 5 ? letters[number >> 3 * i & 7] : '\0';
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
            CHECK(lt_glob(patterns[i], text) == (fnmatch(patterns[i], text, FNM_NOESCAPE) == 0));
    }
}

static void each_alternative_matches_alone(void)
{
    CHECK(lt_glob("ab|c*|d", "ab") && lt_glob("ab|c*|d", "cd") && lt_glob("ab|c*|d", "d"));
    CHECK(!lt_glob("ab|c*|d", "a") && !lt_glob("ab|c*|d", "abd") && !lt_glob("ab|d", "ab|d"));
}

static void a_row_answers_only_for_its_subject_and_traits(void)
{
    CHECK(lt_known(LT_BY_FILE_NAME, "/opt/env/lib/libc.so.6", LT_IS_RUNTIME));
    CHECK(!lt_known(LT_BY_FILE_NAME, "/libc.so.6/libmine.so", LT_IS_RUNTIME));
    CHECK(lt_known(LT_BY_LIBRARY, "libucp", LT_IS_WATCHED) &&
          lt_known(LT_BY_LIBRARY, "libucp", LT_IS_UNHOOKED_ACQUIRER));
    CHECK(!lt_known(LT_BY_LIBRARY, "libucpx", LT_IS_WATCHED));
    CHECK(!lt_known(LT_BY_LIBRARY, "libucp", LT_IS_RUNNER));
    CHECK(!lt_known(LT_BY_FUNCTION, "libucp", LT_IS_WATCHED));
    CHECK(lt_known(LT_BY_PATH, "/usr/lib/libz.so", LT_IS_SYSTEM));
    CHECK(!lt_known(LT_BY_PATH, "/home/me/usr/lib/libz.so", LT_IS_SYSTEM));
    CHECK(!lt_known(LT_BY_PATH, NULL, LT_IS_SYSTEM));
}

static void rows_are_whole(void)
{
    static const struct {
        const char *pattern, *reason;
        uint64_t traits;
    } rows[] = {
#define IS(trait) (UINT64_C(1) << LT_IS_##trait)
#define LT_KNOWN(subject, pattern, traits, reason) {pattern, reason, traits},
#include "interpose/format/known.def"
    };
    uint64_t used = 0;

    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        /* An empty alternative is a slip of the pen. */
        CHECK(*rows[i].reason && strlen(rows[i].pattern) < LT_PATTERN_SIZE && !lt_glob(rows[i].pattern, ""));
        used |= rows[i].traits;
    }
    for (unsigned trait = 0; trait < LT_KNOWN_TRAITS; trait++)
        CHECK(used >> trait & 1);
}

int main(void)
{
    globs_agree_with_fnmatch();
    each_alternative_matches_alone();
    a_row_answers_only_for_its_subject_and_traits();
    rows_are_whole();
    return 0;
}
