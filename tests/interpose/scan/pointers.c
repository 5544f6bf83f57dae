/* What the scan must and must not follow, and pages that it cannot read. A lost block has 300 bytes. */
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <sys/ioctl.h>

#include "cases.h"

enum {
    LOST = 300,
    GUARD_INSTALL = 102,
    POISON_BYTE = 0xa5,
    UNSUPPORTED = 77,
};

void __lsan_ignore_object(const void *address) __attribute__((weak));
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak));
void __lsan_unregister_root_region(const void *start, size_t size) __attribute__((weak));

static void *volatile kept;
static volatile uintptr_t number;
static char global_pages[3 * PAGE] __attribute__((aligned(PAGE)));

static void lose(void)
{
    use(malloc(LOST));
}

static void need(int is_supported)
{
    if (!is_supported)
        _exit(UNSUPPORTED);
}

static void spoil(char *page, const char *how)
{
    if (strcmp(how, "guard") == 0) {
        need(madvise(page, PAGE, GUARD_INSTALL) == 0);
    } else if (strcmp(how, "key") == 0) {
        need(pkey_mprotect(page, PAGE, PROT_READ | PROT_WRITE, pkey_alloc(0, PKEY_DISABLE_ACCESS)) == 0 &&
             pkey_alloc(0, 0) > 0);
    } else {
        int empty = ok(memfd_create("empty", 0));

        CHECK(syscall(SYS_mmap, page, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, empty, 0) == (long)page);
        close(empty);
    }
}

/* The only pointer to a block lies beyond the page. */
CASE(unreadable)
{
    char *pages = strcmp(arguments[0], "mapping") == 0 ? ANONYMOUS(3 * PAGE)
                  : strcmp(arguments[0], "block") == 0 ? aligned_alloc(PAGE, 3 * PAGE)
                                                       : global_pages;

    kept = memset(pages, 1, 3 * PAGE);
    *(void **)(pages + 2 * PAGE) = malloc(1);
    spoil(pages + PAGE, arguments[1]);
    lose();
}

/* Nobody will fill the page. As standard input, the descriptor is no leak. */
CASE(unfilled)
{
    struct uffdio_register region = {
        {(uintptr_t)(kept = ANONYMOUS(PAGE)), PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
    int faults = (int)syscall(SYS_userfaultfd, 0);

    need(faults >= 0 && ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
         ioctl(faults, UFFDIO_REGISTER, &region) == 0);
    dup2(faults, STDIN_FILENO);
    close(faults);
    lose();
}

CASE(tagged)
{
    kept = (void *)((uintptr_t)malloc(64) | (uintptr_t)7 << 48);
    number = ((uintptr_t)use(malloc(LOST)) + 200) | (uintptr_t)7 << 48;
}

static NOINLINE void *leave_a_pointer(size_t size)
{
    void *volatile *table = malloc(size);

    table[size / sizeof *table - 3] = malloc(LOST);
    return (void *)table;
}

CASE(stale)
{
    size_t size = (size_t)to_int(arguments[1]);
    void *table = leave_a_pointer(size);
    uintptr_t inverted = ~(uintptr_t)table;

    if (strcmp(arguments[0], "malloc") == 0) {
        free(table);
        kept = malloc(size);
    } else {
        kept = realloc(realloc(table, 24), size);
    }
    CHECK((uintptr_t)kept == ~inverted);
}

/* The program's own bytes stay, even those beyond the size that it asked for. */
CASE(contents)
{
    void **block = malloc(17);
    size_t last = malloc_usable_size(block) / sizeof *block - 1;

    block[0] = block[last] = &last;
    kept = block = realloc(block, 1000);
    CHECK(block[0] == &last && block[last] == &last);
    mallopt(M_PERTURB, POISON_BYTE);
    unsigned char *perturbed = use(malloc(5000));
    CHECK(perturbed[100] ==
          (unsigned char)~POISON_BYTE); // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult)
    free(perturbed);
    lose();
}

/* The loader has unmapped its cache, and the first mapping of that size takes its place. */
CASE(where_the_cache_was)
{
    struct stat cache;

    need(stat("/etc/ld.so.cache", &cache) == 0);
    use(ANONYMOUS((size_t)cache.st_size));
}

CASE(ignored)
{
    void **block = malloc(64);

    *block = malloc(1);
    __lsan_ignore_object((char *)block + to_int(arguments[0]));
    lose();
}

CASE(ignored_and_freed)
{
    void *block = malloc(LOST);

    __lsan_ignore_object(block);
    free(block);
    lose();
}

static void *lose_on_a_thread(void *unused)
{
    lose();
    return unused;
}

CASE(disabled)
{
    __lsan_disable();
    __lsan_disable();
    __lsan_enable();
    use(realloc(malloc(1), 2));
    pthread_join(start_thread(lose_on_a_thread, NULL), NULL);
    __lsan_enable();
}

CASE(enabled_again)
{
    __lsan_disable();
    __lsan_enable();
    lose();
}

CASE(root_region)
{
    void **unseen =
        (void **)syscall(SYS_mmap, NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    unseen[0] = malloc(1);
    unseen[1] = malloc(LOST);
    __lsan_register_root_region(&unseen[0], sizeof *unseen);
    __lsan_register_root_region(&unseen[1], sizeof *unseen);
    __lsan_unregister_root_region(&unseen[1], sizeof *unseen);
}
