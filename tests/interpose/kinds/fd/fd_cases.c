/* Small programs about descriptors. */
#include <sys/ioctl.h>

#include "cases.h"

CASE(rename_after_the_test)
{
    TEST("t", creat("before", 0600));
    ok(rename("before", "after"));
}

/* The argument is a descriptor that the program inherited. */
CASE(redirect)
{
    int fd = to_int(arguments[0]), saved = dup(fd);

    TEST("redirects", dup2(1, fd), dup2(saved, fd));
    ok(close(saved));
}

static int peer(void)
{
    int master = ok(posix_openpt(O_RDWR | O_NOCTTY)), fd;

    ok(unlockpt(master));
    fd = ok(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY));
    close(master);
    return fd;
}

CASE(from_a_driver)
{
    TEST("closed", close(peer()));
    TEST("forgotten", peer());
    TEST("after", 0);
}

CASE(long_clean_up)
{
    int fds[100];

    for (int i = 0; i < 100; i++)
        fds[i] = NULL_FD(); /* opens each */
    close(fds[80]);         /* closes one early */
    for (int i = 0; i < 100; i++)
        close(fds[i]); /* closes each */
}

static NOINLINE void sloppy(int fd)
{
    close(fd);
    close(fd);
    use(&fd);
}

/* The argument says how often. */
CASE(close_twice)
{
    for (int i = to_int(arguments[0]); i > 0; i--)
        sloppy(NULL_FD());
}
