/* What is particular to aarch64: signed return addresses, the link register, and larger pages. */
#include "cases.h"

#ifdef __aarch64__
/* A signature is zero once in a while, so several are tried. */
CASE(signs)
{
    for (uintptr_t i = 0; i < 20; i++) {
        register uintptr_t link __asm__("x30") = i * 4;

        __asm__("hint 25" : "+r"(link));
        if (link != i * 4)
            return;
    }
    exit(1);
}
#endif

CASE(page_size)
{
    printf("%d %zu\n", getpagesize(), PAGE);
}

static void handle(int number)
{
    (void)number;
    NULL_FD();
    exit(0);
}

NOINLINE void leaf(volatile int *at)
{
    *at = 1;
}

CASE(fault_in_leaf)
{
    ok(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handle}, NULL));
    leaf(use(NULL));
    exit(1);
}

CASE(leak)
{
    NULL_FD();
    use(NULL);
}
