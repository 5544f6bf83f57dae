#include "kernel/describe.h"

#include <linux/magic.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/text.h"
#include "interpose/format/known.h"

#ifndef PID_FS_MAGIC
#define PID_FS_MAGIC 0x50494446 /* Linux 6.9 */
#endif

const char *event_path(const struct event *event)
{
    static char path[sizeof event->path + 2];
    char *start = path + sizeof path - 1;

    for (const char *name = event->path; name < event->path + event->path_size; name += strlen(name) + 1) {
        start -= strlen(name);
        memcpy(start, name, strlen(name));
        *--start = '/';
    }
    return *start ? start : "/";
}

void resource_set_detail(struct resource *resource, const char *text)
{
    const int room = sizeof resource->detail - 1, head = room / 3, tail = room - head - 3;
    size_t length = strlen(text);

    if (length <= (size_t)room)
        memcpy(resource->detail, text, length + 1);
    else
        snprintf(resource->detail, sizeof resource->detail, "%.*s...%.*s", head, text, tail,
                 text + length - tail);
}

static const char *socket_name(uint64_t family, uint64_t type)
{
    if (family == AF_INET || family == AF_INET6)
        return type == SOCK_STREAM ? "TCP socket" : type == SOCK_DGRAM ? "UDP socket" : "IP socket";
    return family == AF_UNIX ? "Unix socket" : family == AF_NETLINK ? "netlink socket" : "socket";
}

void resource_describe_fd(struct resource *resource, const struct event *event)
{
    switch (event->head.values[1]) {
    case SOCKFS_MAGIC:
        resource_set_detail(resource, socket_name(event->head.values[2], event->head.values[3]));
        break;
    case PIPEFS_MAGIC:
        resource_set_detail(resource, "pipe");
        break;
    case NSFS_MAGIC:
        resource_set_detail(resource, "namespace");
        break;
    case PID_FS_MAGIC:
        resource_set_detail(resource, "anon_inode:[pidfd]");
        break;
    case ANON_INODE_FS_MAGIC:
        snprintf(resource->detail, sizeof resource->detail, "anon_inode:%.100s", event_path(event) + 1);
        break;
    default:
        resource_set_detail(resource, event_path(event));
    }
}

void resource_describe_address(struct resource *resource, const struct event *event)
{
    const char *word = event->head.call == SYS_bind ? " at " : " connected to ";
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1];
    } address = {.bytes = ""};
    size_t *earlier = event->head.call == SYS_bind ? &resource->bound_at : &resource->connected_at;
    size_t at = *earlier ? *earlier : strlen(resource->detail), room = sizeof resource->detail - at;
    char host[64], port[8], *end = resource->detail + at;

    memcpy(&address, event->data, event->data_size);

    if (address.any.sa_family == AF_UNIX)
        snprintf(end, room, "%s%s%s", word, *address.local.sun_path ? "" : "@",
                 address.local.sun_path + !*address.local.sun_path);
    else if (getnameinfo(&address.any, event->data_size, host, sizeof host, port, sizeof port,
                         NI_NUMERICHOST | NI_NUMERICSERV) == 0 &&
             strcmp(port, "0") != 0)
        snprintf(end, room, address.any.sa_family == AF_INET6 ? "%s[%s]:%s" : "%s%s:%s", word, host, port);
    /* A second address takes the place of the first. */
    *earlier = *end ? at : 0;
}

const char *syscall_name(int number)
{
#define CALL(name) [SYS_##name] = #name
    static const char *const names[] = {
        CALL(open),
        CALL(openat),
        CALL(openat2),
        CALL(creat),
        CALL(dup),
        CALL(dup2),
        CALL(dup3),
        CALL(fcntl),
        CALL(pipe),
        CALL(pipe2),
        CALL(socket),
        CALL(socketpair),
        CALL(accept),
        CALL(accept4),
        CALL(recvmsg),
        CALL(recvmmsg),
        CALL(ioctl),
        CALL(eventfd),
        CALL(eventfd2),
        CALL(epoll_create),
        CALL(epoll_create1),
        CALL(signalfd),
        CALL(signalfd4),
        CALL(timerfd_create),
        CALL(inotify_init),
        CALL(inotify_init1),
        CALL(fanotify_init),
        CALL(memfd_create),
        CALL(pidfd_open),
        CALL(pidfd_getfd),
        CALL(clone),
        CALL(clone3),
        CALL(io_uring_setup),
        CALL(io_uring_enter),
        CALL(userfaultfd),
        CALL(perf_event_open),
        CALL(bpf),
        CALL(mq_open),
        CALL(open_by_handle_at),
        CALL(mmap),
    };
#undef CALL

    if (number < 0)
        return NULL;
    return (size_t)number < COUNT(names) && names[number] ? format("SYS_%s", names[number])
                                                          : format("SYS_%d", number);
}

bool syscall_replaces_fd(int call)
{
    return call == SYS_dup2 || call == SYS_dup3;
}

/* By the first function that is not a wrapper of system calls. */
static bool is_gos_own(const struct trace *trace)
{
    struct go_place place;

    for (const struct trace_step *step = trace->steps; step < trace->steps + trace->count; step++) {
        if (!step->in || !go_place_at(step->in->code->go, step->address - 1 - step->in->bias, &place))
            return false;
        if (!lt_known(LT_BY_GO_FUNCTION, place.function, LT_IS_SYSCALL_WRAPPER))
            return lt_known(LT_BY_GO_FUNCTION, place.function, LT_IS_RUNTIME_OWNED);
    }
    return false;
}

static bool maps_loaded_library(const struct image *image, const struct resource *mapping)
{
    for (const struct loaded *loaded = image->loaded; loaded; loaded = loaded->earlier)
        if (loaded->code != image->program &&
            lt_hash(0, loaded->code->path, strlen(loaded->code->path)) == mapping->path_hash)
            return true;
    return false;
}

bool resource_is_runtimes(const struct image *image, const struct resource *resource)
{
    return is_gos_own(resource->trace) ||
           (resource->kind == LT_MAPPING &&
            (resource->maps_runtime_data || maps_loaded_library(image, resource)));
}
