/* A running thread keeps a block at the far end of its thread-locals, and loses one of 6 bytes. */
#include <semaphore.h>

#include "support.h"

static _Thread_local void *volatile kept[20000];
static sem_t ready;

static NOINLINE void allocate(void)
{
    kept[19999] = malloc(5);
    use(malloc(6));
    free(use(malloc(7)));
}

static NOINLINE void wipe_stack(void)
{
    char area[16384];

    explicit_bzero(area, sizeof area);
}

static void *hold(void *unused)
{
    allocate();
    wipe_stack();
    sem_post(&ready);
    pause();
    return unused;
}

int main(void)
{
    sem_init(&ready, 0, 0);
    pthread_detach(start_thread(hold, NULL));
    return sem_wait(&ready);
}
