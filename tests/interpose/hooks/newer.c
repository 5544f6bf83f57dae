/* Functions that only some versions of glibc have. */
#include <dlfcn.h>
#include <spawn.h>

#include "cases.h"

enum {
    UNSUPPORTED = 77
};

/* The program says whether each is there, by dlsym. */
CASE(looks)
{
    for (; *arguments; arguments++)
        printf("%s %d\n", *arguments, dlsym(RTLD_DEFAULT, *arguments) != NULL);
}

extern char weak_openat2[] __asm__("openat2") __attribute__((weak));
extern char weak_close_range[] __asm__("close_range") __attribute__((weak));

CASE(refers)
{
    printf("%d %d\n", use(weak_openat2) != NULL, use(weak_close_range) != NULL);
}

static void *need(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);

    if (!function)
        exit(UNSUPPORTED);
    return function;
}

CASE(opens)
{
    int (*function)(int, const char *, const void *, size_t) = need("openat2");
    const uint64_t how[3] = {O_RDONLY};

    ok(function(AT_FDCWD, "/dev/null", how, sizeof how));
}

CASE(opens_a_pidfd)
{
    int (*function)(pid_t, unsigned) = need("pidfd_open");

    ok(function(getpid(), 0));
}

CASE(spawns)
{
    __typeof__(posix_spawn) *function = need(arguments[0]);
    char *command[] = {"/bin/true", NULL};
    siginfo_t info;
    int fd;

    CHECK(function(&fd, command[0], NULL, NULL, command, environ) == 0);
    ok(waitid(P_PIDFD, (id_t)fd, &info, WEXITED | (arguments[1] ? WNOWAIT : 0)));
    if (!arguments[1])
        ok(close(fd));
}
