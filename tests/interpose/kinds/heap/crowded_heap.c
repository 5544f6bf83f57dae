/* Threads swap blocks through one table, so most are freed by another thread than the one that allocated
 * them. The heap is several times as wide as the front of leaktrail's table, so blocks are moved to the back
 * while others free them. Prints the number and size of the blocks that are left. */
#include <stdatomic.h>

#include "support.h"

enum {
    THREADS = 4,
#ifdef DENSE /* the blocks are so small that they are moved many at a time */
    PLACES = 3000000,
    SWAPS = 750000,
    SIZES = 40,
    FOR_EACH_LARGE = 5000,
#else
    PLACES = 250000,
    SWAPS = 250000,
    SIZES = 600,
    FOR_EACH_LARGE = 50,
#endif
};

static size_t *_Atomic places[PLACES];

static void *swap_blocks(void *seed)
{
    unsigned state = (unsigned)(uintptr_t)seed;

    for (int i = 0; i < SWAPS; i++) {
        size_t size =
            rand_r(&state) % FOR_EACH_LARGE ? 8 + rand_r(&state) % SIZES : 4085 + rand_r(&state) % 20;
        size_t *block = atomic_exchange(&places[rand_r(&state) % PLACES], NULL);

        if (rand_r(&state) % 4) {
            free(block);
            block = NULL;
        }
        CHECK(block = realloc(block, size));
        *block = size;
        free(atomic_exchange(&places[rand_r(&state) % PLACES], block));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    size_t count = 0, bytes = 0;

    leaktrail_test_begin("swapping");
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(swap_blocks, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    leaktrail_test_end();
    for (int i = 0; i < PLACES; i++) {
        count += places[i] != NULL;
        bytes += places[i] ? *places[i] : 0;
    }
    printf("%zu %zu\n", count, bytes);
    /* Without the scan at exit, a postmortem has only the running totals. */
    if (getenv("KILLED") && fflush(stdout) == 0)
        raise(SIGKILL);
    return 0;
}
