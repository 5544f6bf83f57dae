#ifndef SUPPORT_H
#define SUPPORT_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interpose/leaktrail.h"
#include "older.h"

#define NOINLINE __attribute__((noinline))
#ifndef PAGE
#define PAGE ((size_t)4096)
#endif

#define CHECK(condition) check(!!(condition), #condition, __LINE__)
#define TEST(name, ...) (leaktrail_test_begin(name), (void)(__VA_ARGS__), leaktrail_test_end())

static inline void check(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold (errno %d)\n", line, condition, errno);
        _exit(99);
    }
}

/* Makes the compiler believe that the memory is used. */
static inline void *use(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static inline int ok(long result)
{
    CHECK(result >= 0);
    return (int)result;
}

static inline int to_int(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

#define NULL_FD() ok(open("/dev/null", O_RDONLY))
#define ANONYMOUS(size) (char *)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

static inline int exit_status(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

#endif
