/* Each way for a thread to be released, and to be left behind. */
#include <semaphore.h>
#include <threads.h>

#include "starting.h"

static sem_t go, said;
static _Atomic pid_t latest;

static void *finish(void *unused)
{
    latest = gettid();
    sem_post(&said);
    return unused;
}

static void *obey(void *unused)
{
    while (sem_wait(&go) != 0)
        continue;
    return finish(unused);
}

static void *stay(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *detach_self(void *unused)
{
    CHECK(pthread_detach(pthread_self()) == 0);
    pthread_exit(finish(unused));
}

static int finish_c11(void *unused)
{
    return finish(unused) != NULL;
}

static void hear(void)
{
    while (sem_wait(&said) != 0)
        continue;
}

static void see_it_end(void)
{
    for (hear(); tgkill(getpid(), latest, 0) == 0;)
        usleep(500);
}

static void join_in_each_way(void)
{
    const struct timespec never = {INT32_MAX, 0};
    pthread_t thread = start_thread(stay, NULL);
    thrd_t c11;

    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(pthread_timedjoin_np(start_thread(finish, NULL), NULL, &never) == 0);
    CHECK(pthread_clockjoin_np(start_thread(finish, NULL), NULL, CLOCK_MONOTONIC, &never) == 0);
    for (thread = start_thread(finish, NULL); pthread_tryjoin_np(thread, NULL) != 0;)
        usleep(500);
    CHECK(thrd_create(&c11, finish_c11, NULL) == thrd_success && thrd_join(c11, NULL) == thrd_success);
    for (int i = 0; i < 4; i++)
        hear();
}

/* Each says that it is done a moment before it ends. */
static void detach_in_each_way(void)
{
    pthread_t thread = start_thread(finish, NULL);
    thrd_t c11;

    see_it_end();
    CHECK(pthread_detach(thread) == 0);
    CHECK(thrd_create(&c11, finish_c11, NULL) == thrd_success && thrd_detach(c11) == thrd_success);
    for (int i = 0; i < 100; i++, hear(), hear()) {
        start_detached(finish);
        start_thread(detach_self, NULL);
    }
    hear();
}

static void fail_to_start(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)1 << 60);
    // expect-notes: failed-acquire thread 1 test=fails to start
    CHECK(pthread_create(&thread, &attributes, finish, NULL) != 0);
    pthread_attr_destroy(&attributes);
}

int main(void)
{
    pthread_t thread;
    thrd_t c11;

    sem_init(&go, 0, 0);
    sem_init(&said, 0, 0);
    TEST("joins", join_in_each_way());
    TEST("detaches", detach_in_each_way());
    TEST("fails to start", fail_to_start());

    TEST("finished", start_thread(finish, NULL), see_it_end());          // expect: leak thread
    TEST("c11", thrd_create(&c11, finish_c11, NULL), see_it_end());      // expect: leak thread
    TEST("in vain", pthread_tryjoin_np(start_thread(stay, NULL), NULL)); // expect: leak thread
    TEST("runs on", start_detached(stay));                               // expect: leak thread
    TEST("hands on", thread = start_thread(obey, NULL)); // expect: late-release thread by=takes
    TEST("takes", sem_post(&go), hear(), pthread_join(thread, NULL));
    TEST("ends late", start_detached(obey)); // expect: late-release thread by=stops
    TEST("stops", sem_post(&go), see_it_end());

    start_detached(stay);
    start_thread(stay, NULL);   // expect: retained thread test=- note
    start_thread(finish, NULL); // expect: leak thread test=-
    see_it_end();
    return 0;
}
