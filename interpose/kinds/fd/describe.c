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
    struct lt_text text = lt_text_in(link, sizeof link);
    int fd = (int)record->id;

    lt_text_number(&text, "/proc/thread-self/fd/", record->id);
    if (!lt_read_link(link, target, sizeof target))
        return;
    text = lt_handle_detail(record);
    if (strncmp(target, "socket:", 7) != 0) {
        lt_text_path(&text, target);
        return;
    }
    lt_text_add(&text, protocol_name(fd));
    lt_text_add(&text, "socket");
    add_address(&text, lt_socket_option(fd, SO_ACCEPTCONN) ? " listening on " : " at ", fd, false);
    add_address(&text, " connected to ", fd, true);
}
