/* Marks test boundaries, and what is leaked on purpose, in C and C++ programs.
 *
 *     leaktrail_test_begin("parser.empty_input");
 *     ...
 *     leaktrail_test_end();
 *
 * There is nothing of leaktrail's to link; before glibc 2.34, add -ldl. Without libleaktrail.so preloaded,
 * the calls do nothing. */
#ifndef LEAKTRAIL_H
#define LEAKTRAIL_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>

/* Not a weak reference: the linker turns those into zero in a program that is not position-independent. */
static inline void leaktrail_look_up_(const char *name, void *function_pointer)
{
    int saved_errno = errno;
    void *address = dlsym(NULL, name); /* RTLD_DEFAULT, which strict modes do not define */

    if (!address)
        (void)dlerror();
    memcpy(function_pointer, &address, sizeof address);
    errno = saved_errno;
}

/* Begins a test. The name is copied. Tests nest, and threads may each run their own. */
static inline void leaktrail_test_begin(const char *name)
{
    void (*begin)(const char *);

    leaktrail_look_up_("leaktrail_test_begin", &begin);
    if (begin)
        begin(name);
}

/* Ends the innermost test that this thread began or, if it began none, the process's innermost test. */
static inline void leaktrail_test_end(void)
{
    void (*end)(void);

    leaktrail_look_up_("leaktrail_test_end", &end);
    if (end)
        end();
}

/* Whether `leaktrail run --repeat` wants the test that has just ended to run once more. Otherwise it is 0.
 *
 *     do {
 *         leaktrail_test_begin(test->name);
 *         test->run();
 *         leaktrail_test_end();
 *     } while (leaktrail_test_again());
 */
static inline int leaktrail_test_again(void)
{
    int (*again)(void);

    leaktrail_look_up_("leaktrail_test_again", &again);
    return again ? again() : 0;
}

/* Until leaktrail_allow_end(), what this thread acquires or wrongly releases is meant, and does not fail.
 * `kinds` is a list such as "fd,heap"; null or empty is every kind. Reports give the reason. Regions nest,
 * and one that is begun in a test ends with that test at the latest. */
static inline void leaktrail_allow_begin(const char *kinds, const char *reason)
{
    void (*begin)(const char *, const char *);

    leaktrail_look_up_("leaktrail_allow_begin", &begin);
    if (begin)
        begin(kinds, reason);
}

static inline void leaktrail_allow_end(void)
{
    void (*end)(void);

    leaktrail_look_up_("leaktrail_allow_end", &end);
    if (end)
        end();
}

#endif
