/* POSIX timers. */
#include <semaphore.h>
#include <time.h>

#include "support.h"

static sem_t fired;

static void fire(union sigval unused)
{
    (void)unused;
    sem_post(&fired);
}

static struct sigevent by_thread = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = fire};
static struct sigevent silent = {.sigev_notify = SIGEV_NONE};
static timer_t timer;

#define CREATE(event) ok(timer_create(CLOCK_MONOTONIC, event, &timer))

static void let_fire(void)
{
    ok(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    ok(sem_wait(&fired));
}

static void in_child(void)
{
    pid_t child = ok(fork());

    if (!child) {
        CHECK(timer_delete(timer) < 0 && errno == EINVAL);
        CREATE(&silent);
        ok(timer_delete(timer));
        exit(0);
    }
    CHECK(exit_status(child) == 0);
}

int main(void)
{
    sem_init(&fired, 0, 0);
    CREATE(&silent); // expect: retained timer note test=-
    TEST("deleted", CREATE(NULL), ok(timer_delete(timer)));
    TEST("forked", CREATE(&silent), in_child(), ok(timer_delete(timer)));
    TEST("thread, deleted", CREATE(&by_thread), let_fire(), ok(timer_delete(timer)));
    TEST("refused", CHECK(timer_create(1000, NULL, &timer) < 0 && errno == EINVAL));
    TEST("twice", CREATE(NULL), ok(timer_delete(timer)), timer_delete(timer)); // expect: double-release timer
    TEST("signal", CREATE(NULL));                                              // expect: leak timer
    TEST("thread", CREATE(&by_thread), let_fire());                            // expect: leak timer
    TEST("late", CREATE(&silent)); // expect: late-release timer by=sweep
    TEST("sweep", ok(timer_delete(timer)));
    return 0;
}
