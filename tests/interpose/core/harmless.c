/* What a program can see of its own state is as it would be without the preload. */
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <setjmp.h>
#include <sys/time.h>

#include "waiting.h"

extern void *ibv_open_device(void *) __attribute__((weak));

static _Atomic int done;

static void keeps_errno(void)
{
    void *memory;

    errno = EDOM;
    free(realloc(use(calloc(1, 1)), 100));
    close(NULL_FD());
    memory = ANONYMOUS(PAGE);
    munmap(memory, PAGE);
    TEST("nested", 0);
    CHECK(errno == EDOM);
    CHECK(!opendir("absent") && errno == ENOENT);
    CHECK(open(use((void *)8), O_RDONLY) < 0 && errno == EFAULT);
    CHECK(closedir(use(NULL)) < 0 && errno == EINVAL);
}

static void holds_no_descriptor(void)
{
    for (int fd = 3; fd < 1024; fd++)
        CHECK(fcntl(fd, F_GETFD) < 0);
    CHECK(NULL_FD() == 3 && close(3) == 0);
}

static void adds_no_library(void)
{
    CHECK(!ibv_open_device && !dlsym(RTLD_DEFAULT, "ucp_ep_create") &&
          !dlsym(RTLD_DEFAULT, "_Unwind_Resume"));
    close(ok(creat("first-use-of-a-hook", 0600)));
    CHECK(dlerror());
}

static void in_handler(int number)
{
    int saved_errno = errno;

    (void)number;
    close(dup(STDIN_FILENO));
    errno = saved_errno;
}

static void *work(void *unused)
{
    while (!done) {
        free(use(malloc(50)));
        munmap(ANONYMOUS(PAGE), PAGE);
        close(dup(0));
    }
    return unused;
}

/* Handlers interrupt the hooks, and forks find other threads inside them. */
static void survives_signals_and_forks(void)
{
    pthread_t threads[] = {start_thread(work, NULL), start_thread(work, NULL)};

    ok(sigaction(SIGALRM, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_RESTART}, NULL));
    ok(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();

        if (child == 0) {
            free(use(malloc(50)));
            exit(close(NULL_FD()));
        }
        CHECK(exit_status(child) == 0);
    }
    ok(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL));
    done = 1;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void *open_once(void *unused)
{
    fclose(fopen("/dev/null", "r"));
    return unused;
}

static void fits_a_minimal_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, open_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static _Atomic pid_t opener;

static void *wait_in_fopen(void *unused)
{
    opener = gettid();
    CHECK(!fopen("fifo", "r"));
    return unused;
}

static sigjmp_buf way_out;

static void jump_out(int number)
{
    siglongjmp(way_out, number);
}

static void *interrupt_the_opener(void *unused)
{
    until_blocked_in(&opener, SYS_openat);
    ok(tgkill(getpid(), opener, SIGALRM));
    return unused;
}

/* What follows a call that never returned is not inner to it. */
static void can_leave_a_call_early(void)
{
    pthread_t thread;

    unlink("fifo");
    ok(mkfifo("fifo", 0600));
    thread = start_thread(wait_in_fopen, NULL);
    until_blocked_in(&opener, SYS_openat);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    signal(SIGALRM, jump_out);
    opener = 0;
    thread = start_thread(interrupt_the_opener, NULL);
    if (!sigsetjmp(way_out, 1))
        wait_in_fopen(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    NULL_FD(); // expect: leak fd test=early
}

int main(void)
{
    TEST("errno", keeps_errno());
    TEST("descriptors", holds_no_descriptor());
    TEST("libraries", adds_no_library());
    TEST("signals", survives_signals_and_forks());
    TEST("stack", fits_a_minimal_stack());
    TEST("early", can_leave_a_call_early());
    return 0;
}
