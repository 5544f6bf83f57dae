/* Wrong releases of descriptors that the program survives, and right ones that look like them. */
#include <dirent.h>

#include "support.h"

static void close_twice(void)
{
    int fd = NULL_FD(); // expect: double-release fd test=twice count=3 by=twice

    ok(close(fd)); /* the first close */
    for (int i = 0; i < 3; i++)
        CHECK(close(fd) == -1 && errno == EBADF); /* the second close */
}

static NOINLINE void close_pair(const int *fds)
{
    for (volatile int i = 0; i < 2; i++)
        close(fds[i]);
}

static void close_pipe_twice(void)
{
    int fds[2];

    ok(pipe(fds)); // expect: double-release fd test=pipe count=2
    close_pair(fds);
    close_pair(fds);
}

static void close_after_stream(void)
{
    int fd = NULL_FD(); // expect: double-release fd test=after_stream

    fclose(fdopen(fd, "r"));
    close(fd);
}

static void close_under_stream(void)
{
    FILE *stream = fopen("/dev/null", "r"); // expect: closed-under-owner fd test=stream

    ok(close(fileno(stream)));    /* behind the stream's back */
    CHECK(fclose(stream) == EOF); /* the stream's own close */
}

static void close_under_directory(void)
{
    int fd = ok(open("/", O_RDONLY)); // expect: closed-under-owner fd test=directory

    CHECK(fdopendir(fd) && close(fd) == 0);
}

/* The stream then closes someone else's descriptor, whose own close fails. That is all one finding. */
static void close_a_bystander(void)
{
    FILE *stream = tmpfile(); // expect: closed-under-owner fd test=bystander
    int fd = fileno(stream);

    CHECK(close(fd) == 0 && NULL_FD() == fd && fclose(stream) == 0 && close(fd) == -1);
}

static void sweep(int first, int last, int step)
{
    FILE *stream = fopen("/dev/null", "r");

    ok(close(NULL_FD()));
    for (int fd = first; fd != last + step; fd += step)
        if (fd != 7)
            close(fd);
    use(stream);
}

static void sweep_numbers_that_were_all_open(void)
{
    for (int fd = 3; fd < 100; fd++)
        ok(dup2(0, fd));
    ok(close_range(3, 99, 0));
    sweep(3, 99, 1);
}

static void sweep_a_listing(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int fd = dirfd(listing);

    closedir(listing);
    close(fd);
}

static void close_correctly(void)
{
    FILE *stream = fopen("/dev/null", "r");
    int fd = NULL_FD();

    CHECK(close(-1) == -1 && close(900) == -1);
    CHECK(dup2(fd, fileno(stream)) >= 0 && close(fd) == 0);
    CHECK((stream = freopen("/dev/zero", "r", stream)) && fclose(stream) == 0);
    CHECK(close(NULL_FD()) == 0 && close(ok(syscall(SYS_dup, 0))) == 0);
}

static void close_in_a_child(void)
{
    FILE *stream = fopen("/dev/null", "r");
    int fd = NULL_FD();
    pid_t child;

    ok(close(fd));
    if ((child = fork()) == 0)
        exit(close(fd) != -1 || close(fileno(stream)) != 0);
    CHECK(exit_status(child) == 0 && fclose(stream) == 0);
}

int main(void)
{
    int shared = NULL_FD(); // expect: double-release fd test=offender

    TEST("twice", close_twice());
    TEST("pipe", close_pipe_twice());
    TEST("after_stream", close_after_stream());
    TEST("stream", close_under_stream());
    TEST("directory", close_under_directory());
    TEST("bystander", close_a_bystander());
    TEST("offender", close(shared), close(shared));
    TEST("correct", close_correctly(), close_in_a_child(), sweep_a_listing());
    TEST("sweeps", sweep(3, 20, 1), sweep(5000, 3, -1), sweep_numbers_that_were_all_open());
    return 0;
}

// The loops that close every number. expect-excused: close-all 7
