/* Linked dynamically, so that both sides see it. The argument is a static program that leaks. With
 * a second, for the virtual machine only, it creates /dev/log. */
#include "support.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

static int late;

static NOINLINE int open_raw(void)
{
    return ok(syscall(SYS_openat, AT_FDCWD, "/etc/passwd", O_RDONLY)); /* expect: leak fd test=raw */
}

static NOINLINE void open_for_later(void)
{
    late = ok(syscall(SYS_eventfd2, 0, 0)); /* expect: late-release fd test=early by=later */
}

static NOINLINE void map_raw(void)
{
    int fd = ok(memfd_create("raw", 0));

    syscall(SYS_mmap, 0, PAGE, PROT_READ, MAP_SHARED, fd, 0); /* expect: leak mapping test=mapped */
    close(fd);
}

static NOINLINE void use_hooks(void)
{
    int fd = NULL_FD(); /* expect: leak fd test=hooked */

    use(&fd);
    use(mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1,
             0)); /* expect: leak mapping test=hooked */
}

/* libc keeps its socket, which a built-in rule knows by its target. */
static void log_message(void)
{
    struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    int fd = ok(socket(AF_UNIX, SOCK_DGRAM, 0));

    ok(bind(fd, (struct sockaddr *)&address, sizeof address));
    /* expect-notes: retained heap 1 test=logs */
    syslog(LOG_INFO, "a message");
    close(fd);
}

static void run(const char *program)
{
    pid_t child = fork();

    if (child == 0)
        execl(program, program, "leak", NULL);
    CHECK(exit_status(child) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    TEST("clean", close(open_raw()));
    TEST("raw", open_raw());
    TEST("early", open_for_later());
    TEST("later", close(late));
    TEST("mapped", map_raw());
    TEST("hooked", use_hooks());
    if (argc > 2)
        TEST("logs", log_message());
    /* It is static, and inherits two leaks.
     * expect-notes: exec-inherited fd 2
     * expect-warning: every kind but fd and mapping were not judged */
    TEST("child", run(argv[1]));
    return 0;
}
