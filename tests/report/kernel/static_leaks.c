/* Linked statically, so that only the kernel sees it. */
#include "support.h"

#include <linux/nsfs.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static NOINLINE void open_log(void)
{
    char line[3000];

    CHECK(fopen("/etc/passwd", use(strcpy(line, "r")))); /* expect: leak fd */
}

static NOINLINE void ask_driver(void)
{
    int namespace = ok(open("/proc/self/ns/uts", O_RDONLY));

    ok(ioctl(namespace, NS_GET_USERNS)); /* expect: leak fd */
    close(namespace);
}

static NOINLINE void copy_by_dup(void)
{
    ok(dup(0)); /* expect: leak fd */
}

static NOINLINE void copy_by_dup2(void)
{
    ok(dup2(0, 100)); /* expect: leak fd */
}

static NOINLINE void copy_by_fcntl(void)
{
    ok(fcntl(0, F_DUPFD, 200)); /* expect: leak fd */
}

static NOINLINE void bind_socket(void)
{
    struct sockaddr_in address = {AF_INET, htons(4321), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = ok(socket(AF_INET, SOCK_DGRAM, 0)); /* expect: leak fd */

    ok(bind(fd, (struct sockaddr *)&address, sizeof address));
}

static NOINLINE void unmap_half(void)
{
    int fd = ok(memfd_create("half", 0));
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0); /* expect: leak mapping bytes=4096 */

    ok(munmap(pages, PAGE));
    close(fd);
}

static void *on_thread(void *unused)
{
    ok(eventfd(0, 0)); /* expect: leak fd */
    return unused;
}

/* expect-warning: every kind but fd and mapping were not judged */
int main(void)
{
    open_log();
    ask_driver();
    copy_by_dup();
    copy_by_dup2();
    copy_by_fcntl();
    bind_socket();
    unmap_half();
    pthread_join(start_thread(on_thread, NULL), NULL);
    return 0;
}
