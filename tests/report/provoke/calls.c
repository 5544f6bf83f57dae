/* Makes each of libc's acquiring calls once, and says how the one that is failed did. It leaves nothing
 * behind. */
#include <dirent.h>
#include <dlfcn.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <time.h>

#include "support.h"

static void say(const char *call, int error)
{
    char line[100];

    ok(write(1, line, (size_t)snprintf(line, sizeof line, "%s %d\n", call, error)));
}

#define TRY(call, has_failed, error, undo)                                                                   \
    do {                                                                                                     \
        errno = 0;                                                                                           \
        if (has_failed)                                                                                      \
            say(#call, error);                                                                               \
        else                                                                                                 \
            (undo);                                                                                          \
    } while (0)
#define OPENS(call, ...) TRY(call, (fds[0] = call(__VA_ARGS__)) == -1, errno, close(fds[0]))
#define PAIR(call, ...) TRY(call, call(__VA_ARGS__) == -1, errno, (close(fds[0]), close(fds[1])))
#define GIVES(call, undo, ...) TRY(call, !(pointer = use(call(__VA_ARGS__))), errno, undo(pointer))

static void *nothing(void *unused)
{
    return unused;
}

static void descriptors(void)
{
    void *pointer;
    int fds[2];

    OPENS(open, "/dev/null", O_RDONLY);
    OPENS(openat, AT_FDCWD, "/dev/null", O_RDONLY);
    OPENS(socket, AF_UNIX, SOCK_STREAM, 0);
    OPENS(dup, 0);
    OPENS(fcntl, 0, F_DUPFD, 3);
    OPENS(eventfd, 0, 0);
    OPENS(epoll_create1, 0);
    OPENS(memfd_create, "m", 0);
    PAIR(pipe, fds);
    PAIR(pipe2, fds, 0);
    PAIR(socketpair, AF_UNIX, SOCK_STREAM, 0, fds);
    GIVES(fopen, fclose, "/dev/null", "r");
    GIVES(tmpfile, fclose);
    GIVES(opendir, closedir, "/");
}

static void memory(void)
{
    void *pointer;
    int error;

    GIVES(malloc, free, 1);
    GIVES(calloc, free, 1, 1);
    GIVES(aligned_alloc, free, 64, 64);
    TRY(posix_memalign, (error = posix_memalign(&pointer, 64, 1)), error, free(use(pointer)));
    TRY(mmap, (pointer = ANONYMOUS(PAGE)) == MAP_FAILED, errno, munmap(pointer, PAGE));
    char *old = use(strdup("kept"));
    if (!old)
        say("malloc", errno);
    else
        TRY(realloc, !(pointer = realloc(old, 9999)), (free(old), errno), free(pointer));
}

static void tasks(void)
{
    pthread_t thread;
    timer_t timer;
    pid_t child;
    int error;

    TRY(pthread_create, (error = pthread_create(&thread, NULL, nothing, NULL)), error,
        pthread_join(thread, NULL));
    TRY(fork, (child = fork()) == -1, errno, child ? (void)exit_status(child) : _exit(0));
    TRY(posix_spawn,
        (error = posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ)), error,
        exit_status(child));
    TRY(timer_create, timer_create(CLOCK_MONOTONIC, NULL, &timer) == -1, errno, timer_delete(timer));
}

static void shared(void)
{
    char name[40];
    sem_t *semaphore;
    int number;

    snprintf(name, sizeof name, "/leaktrail-provoked-%d", getpid());
    TRY(shm_open, (number = shm_open(name, O_CREAT | O_RDWR, 0600)) == -1, errno,
        (close(number), shm_unlink(name)));
    TRY(sem_open, (semaphore = sem_open(name, O_CREAT, 0600, 0)) == SEM_FAILED, errno,
        (sem_close(semaphore), sem_unlink(name)));
    TRY(shmget, (number = shmget(IPC_PRIVATE, 1, 0600)) == -1, errno, shmctl(number, IPC_RMID, NULL));
}

static void lasting(void)
{
    char path[] = "XXXXXX";
    pthread_key_t key;
    void *library;
    int error, fd = inotify_init();

    if (fd < 0)
        say("inotify_init", errno);
    else
        TRY(inotify_add_watch, inotify_add_watch(fd, ".", IN_MODIFY) == -1, errno, (void)0);
    close(fd);
    TRY(mkdtemp, !mkdtemp(path), errno, rmdir(path));
    TRY(pthread_key_create, (error = pthread_key_create(&key, NULL)), error, pthread_key_delete(key));
    TRY(dlopen, !(library = dlopen("libm.so.6", RTLD_NOW)), dlerror() ? ENOTDIR : 0, dlclose(library));
}

int main(void)
{
    lasting();
    descriptors();
    memory();
    tasks();
    shared();
    return 0;
}
