/* Frees without calling free, as an allocator's own functions do. */
#include <stddef.h>

void __libc_free(void *block);

void free_sized(void *block, size_t size)
{
    (void)size;
    __libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    __libc_free(block);
}
