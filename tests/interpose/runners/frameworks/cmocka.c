#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* It needs those above. */
#include <cmocka.h>

#include "bodies.h"
#include "manual.h"

static void clean(void **state)
{
    (void)state;
    CLEAN;
}

static void leaks(void **state)
{
    (void)state;
    LEAK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {watched_test(clean), watched_test(leaks)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
