/* Threads acquire and release at random until they are killed. Each keeps a log of what it holds in the file
 * "log": an entry is changed after the call, and `busy` names the entry meanwhile. */
#include "support.h"

enum {
    THREADS = 3,
    SLOTS = 24,
    KINDS = 3,
    BLOCK_UNIT = 1000
};

struct log {
    volatile int64_t busy;                /* an index into `held`, plus one */
    volatile int64_t held[KINDS * SLOTS]; /* descriptors, then mappings' addresses, then blocks' */
};

static NOINLINE int64_t acquire(int kind)
{
    if (kind == 0)
        return NULL_FD();
    return (int64_t)use(kind == 1 ? mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                                  : malloc(BLOCK_UNIT));
}

static void release(int kind, int64_t resource)
{
    if (kind == 0)
        ok(close((int)resource));
    else if (kind == 1)
        ok(munmap((void *)resource, PAGE));
    else
        free((void *)resource);
}

static unsigned seeds[THREADS];
static struct log *logs;

static void *churn(void *own)
{
    struct log *log = own;

    for (;;) {
        int at = rand_r(&seeds[log - logs]) % (KINDS * SLOTS);

        log->busy = at + 1;
        if (log->held[at]) {
            release(at / SLOTS, log->held[at]);
            log->held[at] = 0;
        } else {
            log->held[at] = acquire(at / SLOTS);
        }
        log->busy = 0;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int fd = ok(open("log", O_RDWR | O_CREAT | O_TRUNC, 0600));

    ok(ftruncate(fd, THREADS * sizeof *logs));
    logs = mmap(NULL, THREADS * sizeof *logs, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ok(close(fd));
    ok(write(1, "ready\n", 6));
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = (unsigned)strtoul(argv[argc - 1], NULL, 10) * THREADS + i;
        start_thread(churn, &logs[i]);
    }
    return pause();
}
