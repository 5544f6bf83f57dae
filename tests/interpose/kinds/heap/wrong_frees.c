/* Wrong releases of heap blocks. A comment marks each line that a finding must name. use() keeps the compiler
 * from seeing the mistake. */
#include "cases.h"

void *__libc_malloc(size_t size);

static char global[64];

/* The argument is the size. A second block keeps the first from merging with the top of the heap. */
CASE(twice)
{
    char *block = malloc(to_int(arguments[0])); /* twice: acquires */

    use(malloc(1));
    free(use(block)); /* twice: frees */
    free(use(block)); /* twice: errs */
}

CASE(moved)
{
    char *block = malloc(24); /* moved: acquires */

    use(malloc(24));
    use(realloc(use(block), 5000)); /* moved: frees */
    free(use(block));               /* moved: errs */
}

/* The arguments are the call, the block's size and the offset into it. */
CASE(inside)
{
    char *block = calloc(1, to_int(arguments[1])); /* inside: acquires */

    if (strcmp(arguments[0], "free") == 0)
        free(use(block + to_int(arguments[2]))); /* inside: errs in free */
    else
        use(realloc(use(block + to_int(arguments[2])), 9)); /* inside: errs in realloc */
}

CASE(no_block)
{
    free(use(global + 32)); /* no_block: errs */
}

CASE(unseen_blocks)
{
    for (int i = 0; i < 99; i++)
        free(__libc_malloc(7000 + i));
}

static NOINLINE void first_free(void *block)
{
    free(block);
    use(NULL);
}

CASE(through_a_helper)
{
    char *block = malloc(to_int(arguments[0]));

    use(malloc(1));
    first_free(use(block));
    first_free(use(block));
}

CASE(much_later)
{
    void *block = use(malloc(40));

    first_free(block);
    for (int i = 0; i < 100000; i++)
        free(use(malloc(400)));
    if (fork() == 0)
        free(use(block));
    wait(NULL);
    free(use(block));
}
