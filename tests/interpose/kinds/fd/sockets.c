/* Sockets, and descriptors that arrive over them. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "support.h"

static struct message {
    struct mmsghdr header;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
} message;

static struct mmsghdr *blank_message(void)
{
    message.data = (struct iovec){&message.byte, 1};
    message.header.msg_hdr = (struct msghdr){.msg_iov = &message.data,
                                             .msg_iovlen = 1,
                                             .msg_control = message.control,
                                             .msg_controllen = sizeof message.control};
    return &message.header;
}

static void send_two(int socket)
{
    struct cmsghdr *part = CMSG_FIRSTHDR(&blank_message()->msg_hdr);

    *part = (struct cmsghdr){CMSG_LEN(2 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(part), (int[]){0, 1}, 2 * sizeof(int));
    ok(sendmsg(socket, &message.header.msg_hdr, 0));
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int pair[2], server;

    leaktrail_test_begin("socket");
    server = ok(socket(AF_INET, SOCK_STREAM, 0)); // expect: leak fd
    ok(bind(server, (struct sockaddr *)&address, size));
    ok(listen(server, 4));
    leaktrail_test_end();
    ok(getsockname(server, (struct sockaddr *)&address, &size));
    // expect-notes: retained fd 1 test=-
    for (int i = 0; i < 2; i++)
        ok(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, size));
    TEST("accept", ok(accept(server, NULL, NULL)));                   // expect: leak fd
    TEST("accept4", ok(accept4(server, NULL, NULL, 0)));              // expect: leak fd
    TEST("socketpair", ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair))); // expect: leak fd count=2
    send_two(pair[0]);
    TEST("recvmsg", ok(recvmsg(pair[1], &blank_message()->msg_hdr, 0))); // expect: leak fd count=2
    send_two(pair[0]);
    TEST("recvmmsg", ok(recvmmsg(pair[1], blank_message(), 1, 0, NULL))); // expect: leak fd count=2
    return 0;
}
