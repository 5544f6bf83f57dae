/* Descriptors that pass to another program, by mistake and on purpose. */
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "support.h"

/* NOLINTBEGIN(clang-analyzer-*fork) */

#define TRUE "/bin/true"
#define RAW_EVENTFD() ok(syscall(SYS_eventfd2, 0, 0))

static char *const words[] = {TRUE, NULL};

static void nothing(int fd)
{
    (void)fd;
}

/* Each of these starts a program while `fd` is open, and then closes that. */
static void forked(int fd, void (*prepare)(int))
{
    pid_t child = ok(fork());

    if (!child) {
        prepare(fd);
        execl("/missing", "missing", NULL);
        execv(TRUE, words);
    }
    CHECK(exit_status(child) == 0 && close(fd) == 0);
}

static void vforked(int fd, void (*prepare)(int))
{
    pid_t child = vfork();

    if (!child) {
        prepare(fd);
        execl("/missing", "missing", NULL);
        execv(TRUE, words);
        _exit(1);
    }
    CHECK(exit_status(child) == 0 && close(fd) == 0);
}

static void spawned(int fd, int (*add)(posix_spawn_file_actions_t *, int))
{
    posix_spawn_file_actions_t actions;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    CHECK(!add || add(&actions, fd) == 0);
    CHECK(posix_spawn(&child, TRUE, &actions, NULL, words, environ) == 0 && exit_status(child) == 0);
    posix_spawn_file_actions_destroy(&actions);
    close(fd);
}

static void by_system(int fd)
{
    CHECK(system("") == 0 && system("") == 0 && close(fd) == 0);
}

static void by_popen(int fd)
{
    FILE *first = popen("", "r"), *second = popen("", "r");

    CHECK(pclose(first) == 0 && pclose(second) == 0 && close(fd) == 0);
}

static void not_started(int fd)
{
    CHECK(posix_spawn(NULL, "/missing", NULL, NULL, words, environ) == ENOENT);
    CHECK(execv("/missing", words) < 0 && errno == ENOENT && close(fd) == 0);
}

static void fork_again(int fd)
{
    pid_t child = ok(fork());

    (void)fd;
    if (child)
        _exit(exit_status(child));
}

static void close_it(int fd)
{
    close(fd);
}

static void place(int fd)
{
    dup2(fd, 40);
}

static void clear_flag(int fd)
{
    fcntl(fd, F_SETFD, 0);
}

static void clear_by_ioctl(int fd)
{
    ioctl(fd, FIONCLEX);
}

#if __GLIBC_PREREQ(2, 34)
static void close_the_rest(int fd)
{
    closefrom(fd + 1);
}
#else
#define close_the_rest close_it /* this glibc has no closefrom() */
#endif

static int add_dup2(posix_spawn_file_actions_t *actions, int fd)
{
    return posix_spawn_file_actions_adddup2(actions, fd, 40);
}

static int add_open(posix_spawn_file_actions_t *actions, int fd)
{
    return posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDONLY, 0);
}

static void by_mistake(void)
{
    int fd;

    TEST("fork", forked(eventfd(0, 0), nothing));           // expect: exec-inherited fd note
    TEST("two forks", forked(NULL_FD(), fork_again));       // expect: exec-inherited fd note
    TEST("vfork", vforked(NULL_FD(), nothing));             // expect: exec-inherited fd note
    TEST("posix_spawn", spawned(NULL_FD(), NULL));          // expect: exec-inherited fd note
    TEST("system", by_system(NULL_FD()));                   // expect: exec-inherited fd note
    TEST("popen", by_popen(NULL_FD()));                     // expect: exec-inherited fd note
    TEST("raw, fork", forked(RAW_EVENTFD(), nothing));      // expect: exec-inherited fd note nostack
    TEST("raw, posix_spawn", spawned(RAW_EVENTFD(), NULL)); // expect: exec-inherited fd note nostack

    leaktrail_test_begin("meant for one child only");
    fd = NULL_FD(); // expect: exec-inherited fd note
    if (!vfork()) {
        place(fd);
        execv(TRUE, words);
    }
    ok(wait(NULL));
    vforked(fd, nothing);
    leaktrail_test_end();
}

static void on_purpose(void)
{
    void (*const ways[])(int) = {close_it, place, clear_flag, clear_by_ioctl, close_the_rest};
    int fd;

    // A forked child holds a copy of its own when it calls exec.
    // expect-notes: leak fd 1 test=on purpose
    leaktrail_test_begin("on purpose");
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        forked(NULL_FD(), ways[i]);
        vforked(NULL_FD(), ways[i]);
    }
    clear_flag(fd = eventfd(0, EFD_CLOEXEC));
    forked(fd, nothing);
    clear_by_ioctl(fd = RAW_EVENTFD());
    by_system(fd);
    forked(eventfd(0, EFD_CLOEXEC), nothing);
    spawned(NULL_FD(), add_dup2);
    spawned(NULL_FD(), add_open);
    spawned(NULL_FD(), posix_spawn_file_actions_addclose);
    spawned(NULL_FD(), posix_spawn_file_actions_addclosefrom_np);
    not_started(NULL_FD());
    leaktrail_test_end();
}

int main(void)
{
    by_mistake();
    on_purpose();
    return 0;
}
/* NOLINTEND(clang-analyzer-*fork) */
