/* Signals that arrive while the allocator is at work, and C23's ways to free. */
#include <malloc.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "cases.h"

void free_sized(void *block, size_t size) __attribute__((weak));
void free_aligned_sized(void *block, size_t alignment, size_t size) __attribute__((weak));

static void *nothing(void *unused)
{
    return unused;
}

static void say_what_is_blocked(int number)
{
    sigset_t blocked;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    _exit(sigismember(&blocked, SIGTERM) ? 1 : 40 + number);
}

/* The block is a live one, so only the allocator knows that something is wrong. */
CASE(aborts)
{
    size_t *block = malloc(2000);

    use(malloc(1));
    signal(SIGABRT, say_what_is_blocked);
    ((size_t *)use(block))[malloc_usable_size(block) / sizeof *block] = 0;
    if (strcmp(arguments[0], "free") == 0)
        free(block);
    else
        use(realloc(block, 3000));
}

static volatile sig_atomic_t failures;

static void fail_to_open(int number)
{
    char name[16] = {'t', (char)('a' + failures % 26), (char)('a' + failures / 26 % 26)};

    (void)number;
    leaktrail_test_begin(name); /* only a new scope's first failure is looked into */
    failures += open("/dev/null", O_RDONLY) < 0;
    leaktrail_test_end();
}

CASE(trims)
{
    static void *blocks[2000];

    pthread_join(start_thread(nothing, NULL), NULL); /* from now on the allocator takes its locks */
    for (size_t i = 0; i < 2000; i++)
        blocks[i] = malloc(20000);
    for (size_t i = 0; i < 2000; i += 2)
        free(blocks[i]);
    TEST("so that the header has looked its functions up", 0);
    ok(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fail_to_open}, NULL));
    ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 100}));
    ok(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    while (failures < 20)
        malloc_trim(0);
    signal(SIGALRM, SIG_IGN);
    ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100}));
    puts("done");
}

CASE(frees_with_sizes)
{
    free_sized(use(malloc(10)), 10);
    free_aligned_sized(use(aligned_alloc(64, 64)), 64, 64);
    free_sized(NULL, 0);
}
