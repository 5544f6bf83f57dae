/* Correct programs that hang, or go unwatched, if a lock of ours is held at the wrong moment. */
#include <malloc.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/time.h>

#include "waiting.h"

enum {
    ROUNDS = 300
};

static int pipe_ends[2];
static sem_t parked;
static _Atomic int released, done, progress, trimmed, allocated;
static _Atomic pid_t reader, flusher, forker;
static sigjmp_buf way_out;

static void *read_long_line(void *stream)
{
    char *line = NULL;
    size_t size = 0;

    reader = gettid();
    CHECK(getline(&line, &size, stream) > 0);
    free(line);
    return NULL;
}

static void *flush_all(void *unused)
{
    flusher = gettid();
    fflush(NULL);
    return unused;
}

static void *write_long_line(void *unused)
{
    static char line[1000] = {[999] = '\n'};

    until_blocked_in(&forker, SYS_futex);
    ok(write(pipe_ends[1], line, sizeof line));
    return unused;
}

/* fork waits for the flusher, which waits for the reader, which has to allocate. */
static void fork_behind_stdio(void)
{
    pthread_t threads[3];
    FILE *stream;
    pid_t child;

    ok(pipe(pipe_ends));
    stream = fdopen(pipe_ends[0], "r");
    threads[0] = start_thread(read_long_line, stream);
    until_blocked_in(&reader, SYS_read);
    threads[1] = start_thread(flush_all, NULL);
    threads[2] = start_thread(write_long_line, NULL);
    until_blocked_in(&flusher, SYS_futex);
    forker = gettid();
    if ((child = fork()) == 0)
        _exit(fflush(NULL));
    CHECK(exit_status(child) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    ok(fclose(stream) | close(pipe_ends[1]));
}

static void park(int number)
{
    (void)number;
    sem_post(&parked);
    while (!released)
        sched_yield();
    sem_post(&parked);
}

static void *open_and_close(void *unused)
{
    for (; !done; progress++)
        close(dup(0));
    return unused;
}

/* As a garbage collector does that stops the world. */
static void map_while_parked(int number, int flags)
{
    pthread_t thread = start_thread(open_and_close, NULL);

    sem_init(&parked, 0, 0);
    for (int i = 0; i < ROUNDS; i++) {
        ok(sigaction(number, &(struct sigaction){.sa_handler = park, .sa_flags = flags}, NULL));
        released = 0;
        pthread_kill(thread, number);
        sem_wait(&parked);
        ok(munmap(ANONYMOUS(PAGE), PAGE));
        released = 1;
        sem_wait(&parked);
        for (int before = progress; progress - before < 20;)
            continue;
    }
    done = 1;
    pthread_join(thread, NULL);
}

static void *until_cancelled(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
    for (;; progress++)
        munmap(ANONYMOUS(PAGE), PAGE);
    return unused;
}

static void cancel_anywhere(void)
{
    for (int i = 0; i < ROUNDS / 10; i++) {
        int before = progress;
        pthread_t thread = start_thread(until_cancelled, NULL);

        while (progress - before < 20)
            sched_yield();
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
}

static void jump(int number)
{
    siglongjmp(way_out, number);
}

/* As a test framework's time limit does. */
static void jump_out_of_calls(void)
{
    ok(sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump}, NULL));
    for (volatile int i = 0; i < ROUNDS; i++) {
        if (!sigsetjmp(way_out, 1)) {
            ualarm(100, 0);
            open_and_close(NULL);
        }
        closefrom(3);
    }
}

static void *trim(void *unused)
{
    for (; !done; trimmed = 1)
        malloc_trim(0);
    return unused;
}

static void *allocate(void *unused)
{
    for (; !done; allocated = 1)
        free(use(malloc(5000)));
    return unused;
}

/* A thread that is stopped at exit may have the address of a block that it has freed in a register or on its
 * stack. If the lost block got that address, it would count as reachable. This block goes to the calling
 * thread's cache in glibc, so its next malloc(1) returns an address that no other thread has seen. */
static void keep_an_address_for_this_thread(void)
{
    free(use(malloc(1)));
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];

    if (strcmp(name, "fork") == 0) {
        fork_behind_stdio();
    } else if (strcmp(name, "park") == 0) {
        map_while_parked(SIGUSR1, 0);
    } else if (strcmp(name, "park in real time") == 0) {
        map_while_parked(SIGRTMIN, 0);
    } else if (strcmp(name, "park once") == 0) {
        map_while_parked(SIGUSR1, (int)SA_RESETHAND);
    } else if (strcmp(name, "cancel") == 0) {
        cancel_anywhere();
    } else if (strcmp(name, "jump") == 0) {
        jump_out_of_calls();
    } else {
        /* At exit, one thread is stopped holding the allocator's lock, which the other needs to leave a hook.
         */
        mallopt(M_ARENA_MAX, 1);
        keep_an_address_for_this_thread();
        pthread_detach(start_thread(trim, NULL));
        pthread_detach(start_thread(allocate, NULL));
        while (!trimmed || !allocated)
            pause_briefly();
    }
    TEST("afterwards", NULL_FD(), use(malloc(1)));
    return 0;
}
