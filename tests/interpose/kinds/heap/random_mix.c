/* Seeded random calls. Prints what is left by its own count: mapped bytes, heap blocks and heap bytes. */
#include "support.h"

enum {
    PAGES = 4000,
    BLOCKS = 50000,
    STEPS = 20000
};

static char mapped[PAGES];
static uintptr_t hidden[BLOCKS]; /* inverted, so that the scan does not follow them */
static size_t sizes[BLOCKS];
static unsigned seed;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

static void change_pages(char *area)
{
    size_t length = 1 + below(12), first = below(PAGES - length), to = below(PAGES), action = below(3);
    char *start = area + first * PAGE;

    if (action == 0) {
        ok(munmap(start, length * PAGE));
        memset(mapped + first, 0, length);
    } else if (action == 1) {
        CHECK(mmap(start, length * PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start);
        memset(mapped + first, 1, length);
    } else if (mapped[first] && to != first) {
        CHECK(mremap(start, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area + to * PAGE) != MAP_FAILED);
        mapped[first] = 0;
        mapped[to] = 1;
    }
}

static void change_block(void)
{
    size_t at = below(BLOCKS), size = below(3) ? 1 + below(200) : 0;
    void *old = hidden[at] ? (void *)~hidden[at] : NULL, *block = NULL;

    if (size)
        block = memset(realloc(old, size), 0, size);
    else
        free(old);
    hidden[at] = block ? ~(uintptr_t)block : 0;
    sizes[at] = size;
}

int main(int argc, char **argv)
{
    size_t pages = 0, blocks = 0, bytes = 0;

    seed = (unsigned)strtoul(argv[argc - 1], NULL, 10);
    for (int i = 0; i < STEPS; i++) {
        change_pages((char *)0x200000000000); /* far from anything else */
        for (int j = 0; j < 10; j++)
            change_block();
    }
    for (size_t i = 0; i < PAGES; i++)
        pages += (size_t)mapped[i];
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks += sizes[i] > 0;
        bytes += sizes[i];
    }
    printf("%zu %zu %zu\n", pages * PAGE, blocks, bytes);
    return 0;
}
