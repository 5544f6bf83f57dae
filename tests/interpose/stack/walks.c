/* Stacks that a walk could mistake for one another. */
#include <alloca.h>

#include "cases.h"

/* Calls unloaded.c from another directory, so that its relative path leads nowhere. Returns its page. */
static NOINLINE uintptr_t call(const char *path, int times)
{
    void *library = dlopen(path, RTLD_NOW), *entry = dlsym(library, "entry");
    int here = open(".", O_RDONLY);

    ok(chdir("/"));
    leaktrail_test_begin(path);
    while (times--)
        ((void (*)(void))entry)();
    leaktrail_test_end();
    ok(fchdir(here));
    ok(close(here) | dlclose(library));
    return (uintptr_t)entry / PAGE;
}

/* The argument says how often each library is called. Both calls come from one place. */
CASE(same_address)
{
    uintptr_t pages[2] = {0};

    for (volatile int i = 0; i < 2; i++)
        pages[i] = call(i ? "./second.so" : "./first.so", to_int(arguments[0]));
    CHECK(pages[0] == pages[1]);
}

static unsigned state;

static unsigned next_random(void)
{
    return (state = state * 1664525 + 1013904223) / 65536;
}

static void plain(int depth, int odd_one);
static void varying(int depth, int odd_one);

static inline __attribute__((always_inline)) void descend(int depth, int odd_one)
{
    static void (*volatile const ways[])(int, int) = {plain, varying};

    if (depth)
        ways[depth == odd_one](depth - 1, odd_one);
    else
        use(malloc(100));
}

static NOINLINE void plain(int depth, int odd_one)
{
    descend(depth, odd_one);
    use(&depth);
}

static NOINLINE void varying(int depth, int odd_one)
{
    use(alloca(next_random() % 200));
    descend(depth, odd_one);
    use(&depth);
}

CASE(one_frame_differs)
{
    for (int i = 0; i < 400; i++)
        plain(40, i % 40);
}

static NOINLINE void lose_one(void)
{
    use(malloc(100));
}

static pthread_barrier_t all_started;

/* The calls' return addresses are as few bytes apart as the threads' lanes are. */
static void *call_side_by_side(void *unused)
{
    free(use(malloc(1)));
    pthread_barrier_wait(&all_started);
    lose_one();
    lose_one();
    lose_one();
    return use(unused);
}

CASE(neighbouring_calls)
{
    pthread_t threads[12];

    pthread_barrier_init(&all_started, NULL, 12);
    for (int i = 0; i < 12; i++)
        threads[i] = start_thread(call_side_by_side, NULL);
    for (int i = 0; i < 12; i++)
        pthread_join(threads[i], NULL);
}

static void (*volatile frames[5])(int);
static unsigned choices;

#define FRAME(name, ...)                                                                                     \
    static NOINLINE void name(int left)                                                                      \
    {                                                                                                        \
        (void)left;                                                                                          \
        __VA_ARGS__;                                                                                         \
        use(0);                                                                                              \
    }
#define NEXT frames[left ? next_random() % choices : 4](left - 1)

/* clang-format off */
FRAME(top1, free(use(malloc(100))))
FRAME(top2, top1(0))
FRAME(top3, top2(0))
FRAME(small, NEXT)
FRAME(middling, char room[16]; use(room); NEXT)
FRAME(large, char room[32]; use(room); NEXT)
FRAME(stretched, use(alloca(state >> 30 << 4)); NEXT)
/* clang-format on */

CASE(left_over_addresses)
{
    frames[0] = small, frames[1] = middling, frames[2] = large, frames[3] = stretched, frames[4] = top3;
    for (int i = 0; i < 20000; i++) {
        choices = 3 + i / 10000;
        small(3 + i % 2);
    }
}
