/* Small programs about threads and children. */
#include <sys/resource.h>

#include "bodies.h"
#include "cases.h"
#include "starting.h"
#include "waiting.h"

/* From pool.c, in the case that is linked with it. */
void keep(void) __attribute__((weak));
void forget(void) __attribute__((weak));

CASE(never_joined)
{
    for (volatile int i = 0; i < 3; i++)
        start_thread(finish, NULL); /* never joined */
    until_threads(1);
}

CASE(exec_fails)
{
    int ends[2], error;

    ok(pipe2(ends, O_CLOEXEC));
    if (fork() == 0) { /* never reaped */
        execl("./absent", "absent", NULL);
        ok(write(ends[1], &errno, sizeof errno));
        _exit(127);
    }
    close(ends[1]);
    CHECK(read(ends[0], &error, sizeof error) > 0 && error == ENOENT);
    close(ends[0]);
}

CASE(no_pclose)
{
    CHECK(fgetc(popen("true", "r")) == EOF);
}

CASE(one_of_each)
{
    TEST("t", start_thread(stay, NULL), peek(forked()));
}

CASE(crash)
{
    one_of_each(arguments);
    pthread_detach(start_thread(finish, NULL));
    until_threads(2);
    abort();
}

/* The argument says how many. */
CASE(end_unseen)
{
    for (int i = to_int(arguments[0]); i > 0; i--) {
        pthread_detach(start_thread(finish, NULL));
        until_threads(1);
    }
}

static _Atomic int done;

static void *spin(void *unused)
{
    while (!done)
        continue;
    return unused;
}

static void *work_humbly(void *unused)
{
    struct timespec used = {0};

    setpriority(PRIO_PROCESS, gettid(), 8);
    while (used.tv_nsec < 20000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

CASE(starved)
{
    cpu_set_t one = {0};
    pthread_t busy;

    CPU_SET(sched_getcpu(), &one);
    ok(sched_setaffinity(0, sizeof one, &one));
    busy = start_thread(spin, NULL);
    TEST("t", pthread_detach(start_thread(work_humbly, NULL)));
    done = 1;
    CHECK(pthread_join(busy, NULL) == 0);
}

CASE(reap)
{
    ok(wait(NULL));
}

CASE(reaped_after_exec)
{
    start_thread(stay, NULL);
    forked();
    ok(execl(own_path, own_path, "reap", NULL));
}

CASE(detached)
{
    pthread_detach(start_thread(stay, NULL));
}

CASE(a_shells_job)
{
    CHECK(system("true &") == 0);
}

/* The parent goes on, and this process is its child, which outlives it. */
static void outlive_the_parent(void)
{
    pid_t parent = getpid();

    if (ok(fork()))
        exit(0);
    while (getppid() == parent)
        pause_briefly();
}

CASE(a_child_makes_a_daemon)
{
    int ends[2];
    char byte;

    ok(pipe(ends));
    if (!fork()) {
        outlive_the_parent();
        setsid();
        outlive_the_parent();
        exit(0);
    }
    close(ends[1]);
    wait(NULL);
    ok(read(ends[0], &byte, 1));
    close(ends[0]);
}

#ifdef _OPENMP
CASE(openmp)
{
    leaktrail_test_begin("t");
#pragma omp parallel num_threads(3)
    use(arguments);
    leaktrail_test_end();
}
#endif

CASE(library)
{
    TEST("keeps", keep());
    TEST("forgets", forget(), until_threads(2));
}
