/* Tests that are repeated through leaktrail.h. With an argument, each runs that many times whatever the
 * options. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "interpose/leaktrail.h"

struct node {
    struct node *next;
    void *payload;
};

static struct pool {
    void *items[4096];
    size_t count;
} * g_pool;
static struct node *g_list;
static void *volatile g_sink, *g_ring[3], *g_once, *g_mappings[4096];
static char *g_text;

static void pool_grow(void)
{
    g_pool = g_pool ? g_pool : calloc(1, sizeof *g_pool);
}

static void pool_add(void)
{
    pool_grow();
    g_pool->items[g_pool->count++] = malloc(40);
}

static void push(void)
{
    struct node *node = malloc(sizeof *node);

    *node = (struct node){g_list, NULL};
    g_list = node;
}

static void lose(void)
{
    for (int i = 0; i < 2; i++)
        g_sink = calloc(1, 100);
    g_sink = NULL;
}

static void keep_descriptor(void)
{
    open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void keep_mapping(void)
{
    static size_t count;

    g_mappings[count++] = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void lengthen(void)
{
    static size_t size;

    g_text = realloc(g_text, size += 16);
}

static void warm_up(void)
{
    g_once = g_once ? g_once : malloc(1000);
}

static void fill_ring(void)
{
    static size_t next;

    free(g_ring[next % 3]);
    g_ring[next++ % 3] = malloc(64);
}

static void nothing(void)
{
    g_sink = malloc(1);
    free(g_sink);
    g_sink = NULL;
}

/* As a static container's destructor would. */
static void free_pool(void)
{
    while (g_pool->count)
        free(g_pool->items[--g_pool->count]);
    free(g_pool);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"pool", pool_add},
                 {"list", push},
                 {"lost", lose},
                 {"descriptor", keep_descriptor},
                 {"mapping", keep_mapping},
                 {"longer", lengthen},
                 {"warm-up", warm_up},
                 {"ring", fill_ring},
                 {"nothing", nothing}};

    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

        do {
            leaktrail_test_begin(tests[i].name);
            tests[i].run();
            leaktrail_test_end();
        } while (argc > 1 ? --left > 0 : leaktrail_test_again());
    }
    if (argc < 3)
        free_pool();
    return 0;
}
