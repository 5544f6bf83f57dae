/* Frames that are hard to walk without frame pointers. Each leak's stack must reach back through them. */
#include <alloca.h>
#include <ucontext.h>

#include "support.h"

NOINLINE static void leak(void)
{
    NULL_FD();
    use(NULL);
}

NOINLINE static void with_alloca(size_t size)
{
    use(alloca(size));
    leak();
    use(NULL);
}

NOINLINE static void with_realignment(size_t size)
{
    _Alignas(256) char aligned[256];

    use(aligned);
    use(alloca(size));
    with_alloca(size);
    use(aligned);
}

NOINLINE static void with_large_frame(void)
{
    char large[1 << 20];

    use(large);
    leak();
    use(large);
}

static void handle(int number)
{
    with_alloca((size_t)number);
    use(NULL);
}

NOINLINE static void with_signal(int flags)
{
    static char stack[1 << 16];

    ok(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    ok(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = flags}, NULL));
    ok(raise(SIGUSR1));
}

static int compare(const void *a, const void *b)
{
    leak();
    return a != b;
}

NOINLINE static void with_callback(void)
{
    char items[2] = {0};

    qsort(items, 2, 1, compare);
    use(items);
}

NOINLINE static void with_generated_code(void)
{
#ifdef __aarch64__
    /* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
    static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
    /* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
    char *page = ANONYMOUS(PAGE);

    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    ok(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
    ((void (*)(void (*)(void)))page)(leak);
    ok(munmap(page, PAGE));
}

static void on_fibre(void)
{
    with_alloca(8);
    use(NULL);
}

static void with_fibre(void)
{
    static char stack[1 << 16];
    ucontext_t back, fibre;

    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fibre.uc_link = &back;
    makecontext(&fibre, on_fibre, 0);
    swapcontext(&back, &fibre);
}

__attribute__((always_inline)) static inline void inlined(void)
{
    leak();
}

NOINLINE int jumps_to_open(void);
NOINLINE int jumps_on(void);

int jumps_to_open(void)
{
    return open("/dev/null", O_RDONLY);
}

int jumps_on(void)
{
    return jumps_to_open();
}

NOINLINE static void recurse(int depth)
{
    depth ? recurse(depth - 1) : leak();
    use(NULL);
}

int main(int argc, char **argv)
{
    TEST("realigned", with_realignment((size_t)argc));
    TEST("large", with_large_frame());
    TEST("signal", with_signal(0));
    TEST("signal stack", with_signal(SA_ONSTACK));
    TEST("callback", with_callback());
    TEST("generated", with_generated_code());
    TEST("fibre", with_fibre());
    TEST("inlined", inlined());
    TEST("tail calls", ok(jumps_on()));
    TEST("deep", recurse(100));
    return !*argv;
}
