/* A correct program that defines malloc. Only one of its own blocks points to its mapping. */
#include "support.h"

void *__libc_malloc(size_t size);
void __libc_free(void *block);

static void **volatile kept;

void *malloc(size_t size)
{
    return __libc_malloc(size);
}

void free(void *block)
{
    __libc_free(block);
}

int main(void)
{
    kept = malloc(8);
    *kept = ANONYMOUS(PAGE);
    free(use(calloc(1, 1)));
    return 0;
}
