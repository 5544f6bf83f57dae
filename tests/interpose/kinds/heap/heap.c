/* The malloc family, and what counts as lost. */
#include <malloc.h>

#include "support.h"

struct node {
    struct node *next;
    char payload[24];
};

static void *volatile kept[4];

static void family(void)
{
    volatile size_t huge = SIZE_MAX / 2, nothing = (size_t)use(NULL);
    void *block;

    TEST("malloc", use(malloc(10)));                            // expect: leak heap bytes=10
    TEST("zero", use(malloc(nothing)));                         // expect: leak heap bytes=0
    TEST("large", use(malloc(1 << 22)));                        // expect: leak heap bytes=4194304
    TEST("calloc", use(calloc(3, 7)));                          // expect: leak heap bytes=21
    TEST("realloc", use(realloc(use(malloc(8)), 5000)));        // expect: leak heap bytes=5000
    TEST("reallocarray", use(reallocarray(NULL, 4, 9)));        // expect: leak heap bytes=36
    TEST("memalign", use(memalign(64, 11)));                    // expect: leak heap bytes=11
    TEST("aligned_alloc", use(aligned_alloc(64, 128)));         // expect: leak heap bytes=128
    TEST("posix_memalign", ok(posix_memalign(&block, 64, 13))); // expect: leak heap bytes=13
    TEST("valloc", use(valloc(15)));                            // expect: leak heap bytes=15
    TEST("pvalloc", use(pvalloc(15)));                          // expect: leak heap bytes=4096
    TEST("strdup", use(strdup("four")));                        // expect: leak heap bytes=5
    // expect-notes: failed-acquire heap 1 test=refused
    TEST("refused", CHECK(!realloc(use(malloc(17)), huge))); // expect: leak heap bytes=17
    TEST("realloc to nothing", use(realloc(use(malloc(8)), nothing)));
    TEST("freed", free(use(malloc(8))), free(NULL));
    TEST("freed later", block = use(malloc(8)));
    TEST("next", free(block));
}

NOINLINE static struct node *list(int length, struct node *end)
{
    struct node *head = end;

    while (length--) {
        struct node *node = use(calloc(1, sizeof *node)); // expect: leak heap test=list bytes=320
        node->next = head;
        head = node;
    }
    return head;
}

static void folding(void)
{
    struct node *first;

    TEST("list", use(list(10, NULL)));

    leaktrail_test_begin("cycle");
    first = use(calloc(1, sizeof *first)); // expect: leak heap bytes=128
    first->next = list(3, first);
    use(first);
    leaktrail_test_end();

    leaktrail_test_begin("into a mapping");
    first = use(calloc(1, sizeof *first)); // expect: leak heap bytes=4128
    first->next = (struct node *)ANONYMOUS(PAGE);
    use(first);
    leaktrail_test_end();

    /* Freed memory is no root. */
    leaktrail_test_begin("behind a freed block");
    first = use(malloc(600));
    ((void **)first)[40] = malloc(50); // expect: leak heap bytes=50
    free(use(first));
    leaktrail_test_end();
}

NOINLINE static struct node *node_before(void *next)
{
    struct node *node = use(calloc(1, sizeof *node)); // expect: leak heap test=shared bytes=32
    node->next = next;
    return node;
}

/* A pointer between two tests' lost blocks is as a rule a dangling one, or left in memory that was reused. */
static void folding_between_tests(void)
{
    struct node *first, *second;

    TEST("dangles", first = use(calloc(1, sizeof *first))); // expect: leak heap bytes=32
    TEST("reuses", first->next = use(malloc(70)));          // expect: leak heap bytes=70
    use(first);

    TEST("earlier", first = use(calloc(1, 71)));                // expect: leak heap bytes=71
    TEST("has a copy", second = use(calloc(1, sizeof *first))); // expect: leak heap bytes=32
    second->next = first;
    use(second);

    TEST("holds", first = use(calloc(1, sizeof *first)));       // expect: leak heap bytes=32
    TEST("maps", first->next = (struct node *)ANONYMOUS(PAGE)); // expect: leak mapping bytes=4096
    TEST("writes", first->next->next = use(malloc(72)));        // expect: leak heap bytes=72
    use(first);

    leaktrail_test_begin("outer");
    first = use(calloc(1, sizeof *first)); // expect: leak heap bytes=105
    TEST("inner", first->next = use(malloc(73)));
    use(first);
    leaktrail_test_end();

    /* What is from outside the tests may own theirs, though their site is the older one. */
    TEST("shared", use(node_before(NULL)));
    first = NULL;
    for (volatile int i = 0; i < 3; i++)
        TEST("adds", first = node_before(first));
    second = use(calloc(1, sizeof *second)); // expect: leak heap test=- bytes=128
    second->next = first;
    use(second);
}

int main(void)
{
    family();
    TEST("kept", kept[0] = malloc(40));                           // expect: retained heap note
    TEST("interior", kept[1] = (char *)use(malloc(40)) + 21);     // expect: retained heap note
    TEST("last word", kept[2] = (char *)use(malloc(24)) + 16);    // expect: retained heap note
    TEST("past the end", kept[3] = (char *)use(malloc(48)) + 48); // expect: leak heap
    folding();
    folding_between_tests();
    use(malloc(33)); // expect: leak heap test=-
    return 0;
}
