/* io_uring, through liburing and through the raw system call. Exits with 77 if the kernel does not allow it.
 */
#include <liburing.h>

#include "support.h"

struct raw {
    int fd;
    void *queues, *entries;
};

static struct raw raw;

#define SETUP() (raw.fd = ok(syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0})))
#define MAP(offset) mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, raw.fd, offset)
#define MAP_BOTH() (raw.queues = MAP(IORING_OFF_SQ_RING), raw.entries = MAP(IORING_OFF_SQES))

static void unmap(void)
{
    ok(munmap(raw.queues, PAGE) | munmap(raw.entries, PAGE));
}

static void start(struct io_uring *ring)
{
    struct io_uring_cqe *completion;

    ok(io_uring_queue_init(4, ring, 0));
    io_uring_prep_nop(io_uring_get_sqe(ring));
    CHECK(io_uring_submit(ring) == 1 && io_uring_wait_cqe(ring, &completion) == 0);
}

int main(void)
{
    struct io_uring ring;

    if (io_uring_queue_init(4, &ring, 0) < 0)
        return 77;
    io_uring_queue_exit(&ring);
    TEST("liburing, shut down", start(&ring), io_uring_queue_exit(&ring));
    TEST("liburing", start(&ring)); // expect: leak fd nostack
    TEST("raw, shut down", SETUP(), MAP_BOTH(), unmap(), close(raw.fd));
    TEST("raw, closed first", SETUP(), MAP_BOTH(), close(raw.fd), unmap());
    TEST("raw", SETUP(), MAP_BOTH());                        // expect: leak fd
    TEST("never mapped", SETUP());                           // expect: leak fd nostack
    TEST("only closed", SETUP(), MAP_BOTH(), close(raw.fd)); // expect: leak mapping count=2
    TEST("late", SETUP(), MAP_BOTH());                       // expect: late-release fd by=sweep
    TEST("sweep", close(raw.fd), unmap());
    return 0;
}
