/* Temporary files and directories. The argument is a unique name in /dev/shm. */
#include "support.h"

static char path[4096], other[4200];

static char *template(const char *in)
{
    snprintf(other, sizeof other, "%s/tXXXXXX", in);
    return memcpy(path, other, sizeof path);
}

static char *named(const char *start, const char *end)
{
    snprintf(other, sizeof other, "%s%s", start, end);
    return other;
}

static void in_child(int (*call)(const char *), const char *argument)
{
    pid_t child = fork();

    if (child == 0)
        _exit(call(argument) != 0);
    CHECK(exit_status(child) == 0);
}

static int fill(const char *directory)
{
    return close(mkstemp(template(directory)));
}

static void nest(void)
{
    char outer[64];

    snprintf(outer, sizeof outer, "%s", mkdtemp(template("."))); // expect: leak file test=nests
    fill(mkdtemp(template(outer)));
    in_child(fill, outer);
}

static void leave_far_down(void)
{
    char deep[1024] = ".";

    for (size_t level = 0; level < 4; level++) {
        snprintf(deep + strlen(deep), 202, "/%0200d", 0);
        ok(mkdir(deep, 0700));
    }
    close(mkstemp(template(deep))); // expect: leak file test=far
}

static void churn(void)
{
    for (int i = 0; i < 20000; i++)
        ok(fill(".") | unlink(path));
}

int main(int count, char **arguments)
{
    const char *shm = arguments[count - 1];

    TEST("file", write(ok(mkstemp(template("."))), "12345", 5), closefrom(3)); // expect: leak file bytes=5
    TEST("suffix", close(mkstemps(template("."), 0)));                         // expect: leak file
    TEST("directory", mkdtemp(template(".")));                                 // expect: leak file
    TEST("name used again", mkdtemp(template(".")), rmdir(path), mkfifo(path, 0600)); // expect: leak file
    TEST("symbolic link", mkdtemp(template(".")), ok(symlink(path, "latest")));       // expect: leak file
    TEST("nests", nest());
    TEST("far", leave_far_down());
    TEST("shm", close(open(named(shm, "-a"), O_CREAT | O_RDWR, 0600))); // expect: leak file
    TEST("shm stream", fclose(fopen(named(shm, "-b"), "w")));           // expect: leak file
    TEST("shm directory", mkdir(named(shm, "-c"), 0700));               // expect: leak file

    TEST("removed", fill("."), ok(unlink(path)));
    TEST("removed by a child", fill("."), in_child(unlink, path));
    TEST("removed later", fill("."));
    TEST("sweep", ok(unlink(path)));
    TEST("renamed", fill("."), ok(rename(path, "renamed")));
    TEST("linked", fill("."), ok(link(path, "linked")));
    TEST("its directory renamed", mkdtemp(template(".")), ok(rename(path, "a")), fill("a"),
         ok(rename("a", "b")));
    TEST("ordinary", close(creat("output", 0600)), ok(mkdir("results", 0700)));
    TEST("shm from before", close(ok(open(named(shm, "-old"), O_CREAT | O_RDWR, 0600))));
    TEST("below shm", close(ok(creat(named(shm, "-tree/file"), 0600))));
    TEST("shm removed", close(creat(named(shm, "-d"), 0600)), ok(shm_unlink(other + strlen("/dev/shm"))));
    TEST("many", churn());
    return 0;
}
