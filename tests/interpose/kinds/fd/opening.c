/* Each way to get a descriptor, leaked in a test of its own. */
#include <dirent.h>
#include <mntent.h>
#include <mqueue.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "support.h"

int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);
int __openat64_2(int directory, const char *path, int flags);

static char *name(const char *suffix)
{
    static char buffer[32];

    snprintf(buffer, sizeof buffer, "tmpXXXXXX%s", suffix);
    return buffer;
}

static void by_name(void)
{
    TEST("open", ok(open("made", O_CREAT | O_RDWR, 0640)));    // expect: leak fd
    TEST("open64", ok(open64("made", O_RDONLY)));              // expect: leak fd
    TEST("openat", ok(openat(AT_FDCWD, "made", 0)));           // expect: leak fd
    TEST("openat64", ok(openat64(AT_FDCWD, "made", 0)));       // expect: leak fd
    TEST("open_2", ok(__open_2("made", 0)));                   // expect: leak fd
    TEST("open64_2", ok(__open64_2("made", 0)));               // expect: leak fd
    TEST("openat_2", ok(__openat_2(AT_FDCWD, "made", 0)));     // expect: leak fd
    TEST("openat64_2", ok(__openat64_2(AT_FDCWD, "made", 0))); // expect: leak fd
    TEST("O_PATH", ok(open("made", O_PATH)));                  // expect: leak fd
    TEST("creat", ok(creat("made", 0600)));                    // expect: leak fd
    TEST("creat64", ok(creat64("made", 0600)));                // expect: leak fd
    TEST("mkstemp", ok(mkstemp(name(""))));                    // expect: leak fd; expect: leak file
    TEST("mkstemp64", ok(mkstemp64(name(""))));                // expect: leak fd; expect: leak file
    TEST("mkostemp", ok(mkostemp(name(""), 0)));               // expect: leak fd; expect: leak file
    TEST("mkostemp64", ok(mkostemp64(name(""), 0)));           // expect: leak fd; expect: leak file
    TEST("mkstemps", ok(mkstemps(name(".c"), 2)));             // expect: leak fd; expect: leak file
    TEST("mkstemps64", ok(mkstemps64(name(".c"), 2)));         // expect: leak fd; expect: leak file
    TEST("mkostemps", ok(mkostemps(name(".c"), 2, 0)));        // expect: leak fd; expect: leak file
    TEST("mkostemps64", ok(mkostemps64(name(".c"), 2, 0)));    // expect: leak fd; expect: leak file
    TEST("failed", CHECK(open("absent", 0) < 0 && errno == ENOENT));
}

static void streams(void)
{

    TEST("fopen", fgetc(fopen("made", "r")));                // expect: leak fd
    TEST("fopen64", CHECK(fopen64("made", "r")));            // expect: leak fd
    TEST("freopen", CHECK(freopen("made", "w", tmpfile()))); // expect: leak fd
    TEST("fdopen", CHECK(fdopen(NULL_FD(), "r")));           // expect: leak fd
    TEST("tmpfile", CHECK(tmpfile()));                       // expect: leak fd
    TEST("tmpfile64", CHECK(tmpfile64()));                   // expect: leak fd
    // Its shell inherits what the tests above have leaked.
    // expect-notes: exec-inherited fd 25
    TEST("popen", fgetc(popen("exit 0", "r")));        // expect: leak process
    TEST("setmntent", CHECK(setmntent("made", "r")));  // expect: leak fd
    TEST("opendir", CHECK(opendir(".")));              // expect: leak fd
    TEST("fdopendir", CHECK(fdopendir(open(".", 0)))); // expect: leak fd
    TEST("fmemopen", fclose(fmemopen(NULL, 8, "w")));
}

static void copies(void)
{
    int fds[2];

    TEST("dup", ok(dup(0)));                               // expect: leak fd
    TEST("dup2", ok(dup2(0, 200)));                        // expect: leak fd
    TEST("dup3", ok(dup3(0, 201, O_CLOEXEC)));             // expect: leak fd
    TEST("fcntl", ok(fcntl(0, F_DUPFD, 300)));             // expect: leak fd
    TEST("fcntl64", ok(fcntl64(0, F_DUPFD_CLOEXEC, 300))); // expect: leak fd
    TEST("pipe", ok(pipe(fds)));                           // expect: leak fd count=2
    TEST("pipe2", ok(pipe2(fds, 0)));                      // expect: leak fd count=2
    TEST("no copy", CHECK(dup2(200, 200) == 200 && fcntl(201, F_GETFD) == FD_CLOEXEC));
}

static void kernel_objects(void)
{
    pid_t child;
    char unique[32];
    sigset_t none;
    int fd, other;

    sigemptyset(&none);
    snprintf(unique, sizeof unique, "/leaktrail-test-%d", getpid());
    TEST("epoll_create", ok(epoll_create(1)));               // expect: leak fd
    TEST("epoll_create1", ok(epoll_create1(0)));             // expect: leak fd
    TEST("eventfd", ok(eventfd(0, 0)));                      // expect: leak fd
    TEST("timerfd", ok(timerfd_create(CLOCK_MONOTONIC, 0))); // expect: leak fd
    TEST("signalfd", fd = ok(signalfd(-1, &none, 0)));       // expect: leak fd
    TEST("signalfd again", ok(signalfd(fd, &none, 0)));
    TEST("inotify_init", ok(inotify_init()));       // expect: leak fd
    TEST("inotify_init1", ok(inotify_init1(0)));    // expect: leak fd
    TEST("memfd", ok(memfd_create("m", 0)));        // expect: leak fd
    TEST("posix_openpt", ok(posix_openpt(O_RDWR))); // expect: leak fd
    TEST("getpt", ok(getpt()));                     // expect: leak fd
    // Before glibc 2.33 it looks a group up. expect-notes: retained heap any test=openpty
    TEST("openpty", ok(openpty(&fd, &other, NULL, NULL, NULL))); // expect: leak fd count=2
    TEST("shm_open", ok(shm_open(unique, O_CREAT | O_RDWR, 0600)), shm_unlink(unique));    // expect: leak fd
    TEST("mq_open", ok(mq_open(unique, O_CREAT | O_RDWR, 0600, NULL)), mq_unlink(unique)); // expect: leak fd
    leaktrail_test_begin("forkpty");
    if ((child = ok(forkpty(&fd, NULL, NULL, NULL))) == 0) // expect: leak fd
        _exit(0);
    exit_status(child);
    leaktrail_test_end();
}

int main(void)
{
    struct stat status;

    umask(0);
    by_name();
    CHECK(stat("made", &status) == 0 && (status.st_mode & 0777) == 0640);
    streams();
    copies();
    kernel_objects();
    while (wait(NULL) > 0)
        continue;
    return 0;
}
