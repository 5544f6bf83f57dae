/* Each kind of root keeps a block alive, while other threads are still running at exit. */
#include <aio.h>
#include <poll.h>
#include <semaphore.h>
#include <ucontext.h>

#include "support.h"

#ifndef RESERVED
#define RESERVED (1UL << 38)
#endif

static _Thread_local void *volatile thread_local_root;
static void **volatile mapped;
static pthread_key_t keys[40]; /* those past 32 are kept in a block of their own */
static sem_t ready;

/* Wipes the copies of pointers that calls have left below this frame. */
NOINLINE static void wipe_stack(void)
{
    char area[8192];

    explicit_bzero(area, sizeof area);
}

static void hold_in_thread_storage(void)
{
    thread_local_root = malloc(101);
    pthread_setspecific(keys[0], malloc(102));
    pthread_setspecific(keys[39], malloc(103));
}

/* poll() is never restarted after a signal, and the scan must not be the cause of an EINTR. */
static void *block(void *held)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    hold_in_thread_storage();
    wipe_stack();
    sem_post(&ready);
    CHECK(poll(NULL, 0, -1) == 0);
    return use(held);
}

static void *spin_with_register(void *unused)
{
    uintptr_t hidden = ~(uintptr_t)malloc(104);

    __asm__ volatile("" : "+r"(hidden));
    wipe_stack();
#ifdef __aarch64__
    /* In a vector register, which a signal's context keeps apart from the others. */
    __asm__ volatile(".arch_extension lse; fmov d9, %0; not v9.8b, v9.8b; stadd %w2, %1; 1: yield; b 1b"
                     : "+r"(hidden), "+Q"(ready)
                     : "r"(1)
                     : "v9");
#else
    __asm__ volatile("not %0; lock incl %1; 1: pause; jmp 1b" : "+b"(hidden), "+m"(ready));
#endif
    return unused;
}

/* Whenever it is stopped, everything that it has is reachable. */
static void *churn(void *unused)
{
    void **volatile table = calloc(2, sizeof *table);

    table[0] = malloc(105);
    sem_post(&ready);
    for (size_t round = 0;; round++) {
        table = realloc(table, 16 + round % 7 * 900);
        free(table[1]);
        table[1] = malloc(1 + round % 300);
    }
    return unused;
}

static void on_fibre(void)
{
    block(malloc(106));
}

static void *start_fibre(void *held)
{
    ucontext_t thread, fibre;

    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = malloc(64 << 10), .ss_size = 64 << 10};
    makecontext(&fibre, on_fibre, 0);
    swapcontext(&thread, &fibre);
    return use(held);
}

static void *lose_one(void *unused)
{
    use(malloc(107)); // expect: leak heap bytes=107
    wipe_stack();
    return block(unused);
}

/* glibc's worker for this sleeps with every signal blocked. */
static void start_aio_worker(void)
{
    static struct aiocb request;
    static char byte;
    int fds[2];

    ok(pipe(fds));
    ok(dup2(fds[0], 0));
    ok(dup2(fds[1], 1));
    closefrom(fds[0]);
    request = (struct aiocb){.aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent.sigev_notify = SIGEV_NONE};
    ok(aio_read(&request));
}

NOINLINE static void leave(int status)
{
    if (status >= 0)
        exit(status);
}

// What each root holds is a note. Tail calls decide how many sites those have.
// expect-notes: retained heap any; expect-notes: retained mapping 1
int main(int argc, char **argv)
{
    void *(*const functions[])(void *) = {block, spin_with_register, churn, start_fibre, lose_one};
    char *guarded = aligned_alloc(PAGE, 2 * PAGE);
    void *in_caller;

    sem_init(&ready, 0, 0);
    for (int i = 0; i < 40; i++)
        pthread_key_create(&keys[i], NULL);
    for (int i = 0; i < 5; i++) {
        pthread_detach(start_thread(functions[i], i == 0 || i == 3 ? malloc(108) : NULL));
        while (sem_trywait(&ready) != 0)
            usleep(1000);
    }
    start_aio_worker();
    hold_in_thread_storage();
    ok(setenv("PATH", "somewhere", 1));
    /* Only the pages in use may be read, and none that is protected. */
    mapped = mmap(NULL, RESERVED, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ok(mprotect(mapped + RESERVED / 256, PAGE, PROT_READ | PROT_WRITE));
    ok(mprotect(guarded, PAGE, PROT_NONE));
    *(void **)(guarded + PAGE) = malloc(110);
    mapped[RESERVED / 256] = guarded;
    in_caller = use(malloc(109));
    leave(argc - 1);
    return use(in_caller) == argv;
}
