/* Each way to close a descriptor: in time, and then one test too late. */
#include <dirent.h>
#include <mntent.h>

#include "support.h"

static int at_shutdown;

__attribute__((destructor)) static void shut_down(void)
{
    ok(close(at_shutdown));
}

static void in_time(void)
{
    int fd = NULL_FD();

    ok(close(NULL_FD()));
    ok(fclose(fopen("/dev/null", "r")));
    ok(fclose(fdopen(NULL_FD(), "r")));
    ok(fclose(freopen("/dev/zero", "r", tmpfile())));
    // expect-notes: exec-inherited fd 1 test=in time
    ok(pclose(popen("exit 0", "r")));
    ok(closedir(opendir(".")));
    ok(closedir(fdopendir(open(".", 0))));
    ok(endmntent(setmntent("/dev/null", "r")));
    ok(dup2(0, fd));
    ok(dup2(0, fd + 1));
    ok(close_range(fd, fd, 0));
    closefrom(fd);
    CHECK(close(-1) < 0 && close(900) < 0 && errno == EBADF);
}

/* glibc leaves the number in such a stream uninitialised. Here it is made that of a descriptor in use. */
static void close_memory_stream(int fd)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    stream->_fileno = fd;
    ok(fclose(stream));
    free(text);
}

int main(void)
{
    FILE *stream;
    DIR *directory;
    int fd;

    TEST("in time", in_time());

    stream = tmpfile();
    TEST("redirects", fd = dup(fileno(stream)), dup2(0, fileno(stream)), dup2(fd, fileno(stream)), close(fd));
    TEST("reopens", CHECK(freopen("/dev/null", "r", stream)));
    ok(fclose(stream));
    TEST("fails to reopen", CHECK(!freopen("absent/x", "r", tmpfile())));

    TEST("a", fd = NULL_FD()); // expect: late-release fd by=close
    TEST("memory stream", close_memory_stream(fd));
    TEST("close", ok(close(fd)));
    TEST("b", stream = tmpfile()); // expect: late-release fd by=fclose
    TEST("fclose", ok(fclose(stream)));
    TEST("c", stream = popen("exit 0", "r")); // expect: late-release process by=pclose
    TEST("pclose", ok(pclose(stream)));
    TEST("d", directory = opendir(".")); // expect: late-release fd by=closedir
    TEST("closedir", ok(closedir(directory)));
    TEST("e", fd = NULL_FD()); // expect: late-release fd by=close_range
    TEST("only marks", ok(close_range(fd, fd, CLOSE_RANGE_CLOEXEC)));
    TEST("close_range", ok(close_range(fd, fd, 0)));
    TEST("f", fd = NULL_FD()); // expect: late-release fd by=closefrom
    TEST("closefrom", closefrom(fd));
    TEST("g", fd = NULL_FD()); // expect: late-release fd by=dup2
    TEST("dup2", ok(close(dup2(0, fd))));
    TEST("h", at_shutdown = NULL_FD()); // expect: late-release fd by=-
    return 0;
}
