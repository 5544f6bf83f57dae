/* Says what a descriptor refers to, in words. */
#include <limits.h>

#include "kinds/fd/table.h"

static const char *protocol_name(int fd)
{
    int type = lt_socket_option(fd, SO_TYPE);

    switch (lt_socket_option(fd, SO_DOMAIN)) {
    case AF_INET:
    case AF_INET6:
        return type == SOCK_STREAM ? "TCP " : type == SOCK_DGRAM ? "UDP " : "IP ";
    case AF_UNIX:
        return "Unix ";
    case AF_NETLINK:
        return "netlink ";
    default:
        return "";
    }
}

static void add_address(struct lt_text *text, const char *before, int fd, bool of_peer)
{
    struct sockaddr_storage address = {0};
    socklen_t size = lt_socket_address(fd, of_peer, &address);

    if (size)
        lt_text_address(text, before, (struct sockaddr *)&address, size);
}

void lt_fd_describe(struct lt_handle_record *record)
{
    static char target[PATH_MAX]; /* under the lock */
    char link[48];
    int fd = (int)record->id;

    lt_format(link, sizeof link, "/proc/thread-self/fd/%lu", record->id);
    if (!lt_read_link(link, target, sizeof target))
        return;

    if (strncmp(target, "socket:", 7) != 0) {
        lt_handle_describe_path(record, target);
        return;
    }
    struct lt_text text = LT_DESCRIBE(record, "%ssocket", protocol_name(fd));
    add_address(&text, lt_socket_option(fd, SO_ACCEPTCONN) ? " listening on " : " at ", fd, false);
    add_address(&text, " connected to ", fd, true);
}
