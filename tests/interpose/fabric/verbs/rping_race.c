/* Preloaded into rping, with and without leaktrail. It has two races with the thread that reads its events,
 * and each changes what it prints. */
#include <dlfcn.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static atomic_bool disconnected;

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    bool is_last = event->event == RDMA_CM_EVENT_DISCONNECTED;
    int result = NEXT(rdma_ack_cm_event)(event);

    if (is_last)
        disconnected = true;
    return result;
}

/* The client goes on to destroy its id, which discards the event if that has not been read yet. */
int rdma_disconnect(struct rdma_cm_id *id)
{
    int result = NEXT(rdma_disconnect)(id);

    while (result == 0 && !disconnected)
        usleep(1000);
    return result;
}

/* rping closes its channel without stopping the thread. If that is already waiting, it waits on until the
 * process ends. If it comes too late, it complains and calls exit. Here it waits in both cases. */
void perror(const char *s)
{
    int error = errno;

    while (error == EBADF && strcmp(s, "rdma_get_cm_event") == 0)
        pause();
    fprintf(stderr, "%s: %s\n", s, strerror(error));
}
