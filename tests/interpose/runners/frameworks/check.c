#include "bodies.h"
#include "manual.h"

WATCHED_TEST(clean)
{
    CLEAN;
}

WATCHED_TEST(leaks)
{
    LEAK;
}

int main(void)
{
    Suite *suite = suite_create("suite");
    TCase *tests = tcase_create("tests");
    SRunner *runner;
    int failed;

    tcase_add_checked_fixture(tests, NULL, leaktrail_test_end);
    tcase_add_test(tests, clean);
    tcase_add_test(tests, leaks);
    suite_add_tcase(suite, tests);
    runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed;
}
