/* Who is charged when several threads run. */
#include <threads.h>

#include "support.h"

static pthread_barrier_t barrier;
static int handed_over;

static void step(void)
{
    pthread_barrier_wait(&barrier);
}

static void *helper(void *unused)
{
    NULL_FD(); // expect: leak fd test=outer
    return unused;
}

static void *slow_helper(void *unused)
{
    handed_over = NULL_FD(); // expect: late-release fd test=starts_helper
    return unused;
}

static int c11_helper(void *unused)
{
    handed_over = ok(dup(0)); // expect: late-release fd test=starts_c11_helper
    return unused ? 0 : -7;
}

static void run_c11_helper(void)
{
    thrd_t thread;
    int result;

    CHECK(thrd_create(&thread, c11_helper, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
}

static void *own_test(void *unused)
{
    leaktrail_test_begin("second");
    step();
    step();
    use(malloc(1)); // expect: leak heap
    NULL_FD();      // expect: leak fd
    step();
    step();
    leaktrail_test_end();
    return unused;
}

static void *background(void *unused)
{
    int fd;

    step();
    fd = NULL_FD();
    NULL_FD(); // expect: leak fd test=bystander
    step();
    step();
    close(fd);
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    leaktrail_test_end(); /* with none begun */

    leaktrail_test_begin("outer");
    TEST("inner", NULL_FD()); // expect: leak fd
    pthread_join(start_thread(helper, NULL), NULL);
    leaktrail_test_end();

    TEST("starts_helper", pthread_join(start_thread(slow_helper, NULL), NULL));
    close(handed_over);
    TEST("starts_c11_helper", run_c11_helper());
    close(handed_over);

    /* "second" begins later, and so is the process's innermost test, but this thread has its own. */
    leaktrail_test_begin("first");
    thread = start_thread(own_test, NULL); // expect: late-release thread
    step();
    use(malloc(1)); // expect: leak heap
    NULL_FD();      // expect: leak fd
    leaktrail_test_end();
    leaktrail_test_begin("third");
    step();
    step();
    leaktrail_test_end();
    step();
    pthread_join(thread, NULL);

    /* A thread from before the test gives no late release, though what it never releases is a leak. */
    thread = start_thread(background, NULL);
    TEST("bystander", step(), step());
    step();
    pthread_join(thread, NULL);

    NULL_FD();            // expect: retained fd test=- note
    use(ANONYMOUS(PAGE)); // expect: retained mapping test=- note
    TEST("stdio", dup2(1, 0), close(2), dup(1));
    leaktrail_test_begin("never ended");
    NULL_FD(); // expect: leak fd
    return 0;
}

// expect-excused: earlier-thread 1
