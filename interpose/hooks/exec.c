/* Inside glibc these call one another directly, so each needs a hook. */
#include <stdarg.h>

#include "kinds/fd/cloexec.h"
#include "life/spawn.h"
#include "os/libc.h"

struct attempt {
    struct lt_spawn_record *spawn;
    uint64_t cloexec_check;
};

static struct attempt begin(const char *program)
{
    struct lt_spawn_record *spawn = lt_exec_begin(program);

    return (struct attempt){spawn, lt_cloexec_check("exec", program, NULL)};
}

static int returned(struct attempt attempt, int result)
{
    lt_cloexec_retract(attempt.cloexec_check);
    lt_exec_failed(attempt.spawn);
    return result;
}

static int execute(__typeof__(execve) *real, const char *program, char *const arguments[],
                   char *const environment[])
{
    struct attempt attempt = begin(program);

    return returned(attempt, real(program, arguments, environment));
}

LT_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute(REAL(execve), path, arguments, environment);
}

LT_EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return execute(REAL(execvpe), name, arguments, environment);
}

LT_EXPORT int execv(const char *path, char *const arguments[])
{
    struct attempt attempt = begin(path);

    return returned(attempt, REAL(execv)(path, arguments));
}

LT_EXPORT int execvp(const char *name, char *const arguments[])
{
    struct attempt attempt = begin(name);

    return returned(attempt, REAL(execvp)(name, arguments));
}

LT_EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    struct attempt attempt = begin("a program given by descriptor");

    return returned(attempt, REAL(fexecve)(fd, arguments, environment));
}

LT_EXPORT int execveat(int directory, const char *path, char *const arguments[], char *const environment[],
                       int flags)
{
    struct attempt attempt = begin(path);

    return returned(attempt, REAL(execveat)(directory, path, arguments, environment, flags));
}

static size_t count_arguments(const char *first, va_list rest)
{
    size_t count = 0;
    va_list copy;

    va_copy(copy, rest);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    return count;
}

static int execute_list(__typeof__(execve) *real, const char *program, const char *first, va_list rest,
                        bool environment_follows)
{
    size_t count = count_arguments(first, rest);
    char *arguments[count + 1];

    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return execute(real, program, arguments, environment_follows ? va_arg(rest, char **) : environ);
}

LT_EXPORT int execl(const char *path, const char *first, ...)
{
    va_list rest;
    int result;

    va_start(rest, first);
    result = execute_list(REAL(execve), path, first, rest, false);
    va_end(rest);
    return result;
}

LT_EXPORT int execle(const char *path, const char *first, ...)
{
    va_list rest;
    int result;

    va_start(rest, first);
    result = execute_list(REAL(execve), path, first, rest, true);
    va_end(rest);
    return result;
}

LT_EXPORT int execlp(const char *name, const char *first, ...)
{
    va_list rest;
    int result;

    va_start(rest, first);
    result = execute_list(REAL(execvpe), name, first, rest, false);
    va_end(rest);
    return result;
}
