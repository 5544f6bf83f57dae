/* One test hoards, and the next fails to acquire something. */
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "cases.h"

static void *volatile kept;

static void *nothing(void *unused)
{
    return unused;
}

static NOINLINE void hoard(void)
{
    kept = malloc(50 << 20);
    for (int i = 0; i < 20; i++)
        NULL_FD();
}

static rlim_t in_use(const char *label)
{
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);

    ok(read(fd, text, sizeof text - 1));
    close(fd);
    return to_int(strstr(text, label) + strlen(label)) * 1024L;
}

/* Begins the test that starves, with the limit at what is in use. */
static void run_out_of(int resource)
{
    rlim_t limit;

    TEST("hoards", hoard());
    leaktrail_test_begin("starves");
    limit = resource == RLIMIT_NOFILE ? 23 : in_use(resource == RLIMIT_AS ? "VmSize:" : "VmData:");
    ok(setrlimit(resource, &(struct rlimit){limit, limit}));
}

#define STARVES(resource, failure) (run_out_of(resource), CHECK(failure), leaktrail_test_end())

CASE(in_malloc)
{
    STARVES(RLIMIT_AS, !use(malloc(1 << 24)) && errno == ENOMEM);
}

CASE(in_realloc)
{
    STARVES(RLIMIT_AS, !realloc(kept, 1 << 30));
}

CASE(in_mmap)
{
    STARVES(RLIMIT_DATA, ANONYMOUS(PAGE) == MAP_FAILED);
}

CASE(in_pthread_create)
{
    STARVES(RLIMIT_AS, pthread_create(&(pthread_t){0}, NULL, nothing, NULL));
}

CASE(in_posix_spawn)
{
    STARVES(RLIMIT_AS, posix_spawn(NULL, "/bin/true", NULL, NULL, environ, environ));
}

CASE(in_open)
{
    STARVES(RLIMIT_NOFILE, open("/", O_RDONLY) < 0 && errno == EMFILE);
}

CASE(in_fopen)
{
    STARVES(RLIMIT_NOFILE, !fopen("/", "r") && errno == EMFILE);
}

CASE(in_pipe)
{
    int ends[2];

    run_out_of(RLIMIT_NOFILE);
    for (int i = 0; i < 999; i++)
        CHECK(pipe(ends));
    leaktrail_test_end();
}

CASE(would_block)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

    CHECK(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, 2) == 0 && listen(fd, 1) == 0);
    CHECK(accept(fd, NULL, NULL) == -1 && errno == EAGAIN);
    ok(close(fd));
}
