/* Linked into programs that are not position-independent. Their heap would begin at a small address, such as
 * 0x1234000, where an integer in libc's data can look like a pointer into a lost block and hide it. A page in
 * the way of the program break makes glibc take its heap from mmap, whose addresses are large. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static void block_the_break(void)
{
    uintptr_t page = getpagesize(), next = ((uintptr_t)sbrk(0) + page - 1) & -page;

    syscall(SYS_mmap, next, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0L);
    /* glibc leaves ENOMEM in errno when it falls back on mmap. This gets that over with. */
    void *volatile first = malloc(1);
    free(first);
}

__attribute__((used, section(".preinit_array"))) static void (*entry)(void) = block_the_break;
