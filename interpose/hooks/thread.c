/* Starting, joining and detaching threads. Inside glibc the C11 functions reach no other hook. */
#include <threads.h>

#include "hooks/optional.h"
#include "kinds/task/tasks.h"
#include "kinds/task/thread_start.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/shortage.h"
#include "record/thread.h"

LT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                             void *argument)
{
    LT_PENDING_CALL("pthread_create");

    if (LT_FAILS(LT_THREAD_KIND, "pthread_create", EAGAIN))
        return EAGAIN;
    struct lt_thread_start *start = lt_thread_prepare("pthread_create", function, argument, attributes);

    if (!start)
        return REAL(pthread_create)(thread, attributes, function, argument);
    int error = REAL(pthread_create)(thread, attributes, lt_thread_main, start);
    lt_thread_created(start, error ? NULL : thread);
    lt_acquire_failed(LT_THREAD_KIND, "pthread_create", error, 0);
    return error;
}

/* The thread's function returns an int, which passes through lt_thread_main() in the same register. */
LT_EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    if (LT_FAILS(LT_THREAD_KIND, "thrd_create", ENOMEM))
        return thrd_nomem;
    struct lt_thread_start *start = lt_thread_prepare("thrd_create", (void *)function, argument, NULL);

    if (!start)
        return REAL(thrd_create)(thread, function, argument);
    int result = REAL(thrd_create)(thread, (void *)lt_thread_main, start);
    lt_thread_created(start, result == thrd_success ? thread : NULL);
    return result;
}

_Static_assert(thrd_success == 0, "JOINS takes both kinds of result");

/* clang-format off */
#define JOINS(function, parameters, ...) \
    LT_EXPORT int function parameters \
    { \
        uint64_t serial = lt_thread_serial(thread); \
        int error = REAL(function)(__VA_ARGS__); \
        if (!error) \
            lt_thread_joined(thread, serial, #function); \
        return error; \
    }

JOINS(pthread_join, (pthread_t thread, void **result), thread, result)
JOINS(pthread_tryjoin_np, (pthread_t thread, void **result), thread, result)
JOINS(pthread_timedjoin_np, (pthread_t thread, void **result, const struct timespec *end), thread, result, end)
JOINS(pthread_clockjoin_np, (pthread_t thread, void **result, clockid_t clock, const struct timespec *end),
      thread, result, clock, end)
JOINS(thrd_join, (thrd_t thread, int *result), thread, result)
/* clang-format on */

/* It fails only for a thread that is detached already. */
LT_EXPORT int pthread_detach(pthread_t thread)
{
    lt_thread_detaching(thread, "pthread_detach");
    return REAL(pthread_detach)(thread);
}

LT_EXPORT int thrd_detach(thrd_t thread)
{
    lt_thread_detaching(thread, "thrd_detach");
    return REAL(thrd_detach)(thread);
}
