/* Dies in the way that the argument names, inside a test, while another thread waits in accept. */
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "support.h"

static void *volatile kept;
static volatile int bottomless = 1;
static atomic_int listener, server;

static void *serve(void *unused)
{
    struct sockaddr unnamed = {.sa_family = AF_UNIX};
    int fd = ok(socket(AF_UNIX, SOCK_STREAM, 0));

    CHECK(bind(fd, &unnamed, sizeof unnamed.sa_family) == 0 && listen(fd, 1) == 0);
    server = gettid();
    listener = fd;
    accept(fd, NULL, NULL);
    return unused;
}

/* The kernel lists the number of a thread's call, and then its arguments. Raw calls keep this out of the
 * dump.
 */
static bool is_accepting(void)
{
    char path[64], call[64] = "";
    const char *arguments;
    int fd;

    if (!listener)
        return false;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", server);
    fd = ok(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY));
    ok(syscall(SYS_read, fd, call, sizeof call - 1));
    ok(syscall(SYS_close, fd));
    return (arguments = strchr(call, ' ')) && strtol(arguments, NULL, 16) == listener;
}

static NOINLINE void *overflow(void *unused)
{
    char frame[512] = "";

    if (bottomless)
        overflow(use(frame));
    return use(unused);
}

static NOINLINE void fault(void)
{
    *(volatile int *)use((void *)24) = 1; /* the fault */
}

static void report_and_return(int number)
{
    CHECK(write(1, "handled\n", 8) == 8 && number);
}

static void report_and_raise(int number)
{
    report_and_return(number);
    signal(number, SIG_DFL);
    raise(number);
}

static void report_and_abort(int number)
{
    report_and_return(number);
    abort();
}

static void report_and_exit(int number)
{
    report_and_return(number);
    exit(1);
}

static void handle(int number, void (*handler)(int), int flags)
{
    ok(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

static NOINLINE void die(const char *way)
{
#define IS(name) (strcmp(way, name) == 0)
    int ends[2];

    if (IS("reraise") || IS("reraise-now"))
        handle(SIGSEGV, report_and_raise, IS("reraise") ? 0 : SA_NODEFER);
    if (IS("resethand"))
        handle(SIGSEGV, report_and_return, (int)SA_RESETHAND);
    if (IS("to-abort") || IS("to-exit"))
        handle(SIGSEGV, IS("to-abort") ? report_and_abort : report_and_exit, 0);
    if (IS("handled-abort"))
        handle(SIGABRT, report_and_return, 0);
    if (IS("blocked-abort")) {
        sigset_t all;

        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    }
    if (IS("abort") || IS("handled-abort") || IS("blocked-abort"))
        abort();
    if (IS("overflow"))
        overflow(NULL);
    if (IS("thread-overflow"))
        pthread_join(start_thread(overflow, NULL), NULL);
    if (IS("wild-call"))
        ((void (*)(void))use((void *)8))();
    if (IS("_exit"))
        _exit(7);
    if (IS("kill"))
        raise(SIGKILL);
    if (IS("hang") && pipe(ends) == 0 && write(1, "ready\n", 6) == 6)
        CHECK(read(ends[0], ends, 1) == 1); /* the hang */
    fault();
}

int main(int argc, char **argv)
{
    TEST("earlier", kept = malloc(3 << 20)); /* the large block */
    leaktrail_test_begin("last");
    start_thread(serve, NULL);
    while (!is_accepting())
        usleep(1000);
    ok(close(ok(open("/dev/zero", O_RDONLY)))); /* the last release */
    NULL_FD();                                  /* the last acquisition */
    die(argv[argc - 1]);
    return use(NULL) != NULL;
}
