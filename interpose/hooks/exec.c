/* Inside glibc these call one another directly, so each needs a hook. */
#include <stdarg.h>

#include "core/environment.h"
#include "hooks/optional.h"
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

/* clang-format off */
/* `call` passes on `watched` in place of `environment`. */
#define EXECS(function, program, environment, parameters, call) \
    LT_EXPORT int function parameters \
    { \
        char *room[lt_environment_room(environment)]; \
        char *const *watched = lt_environment_watched(environment, room, LT_COUNT(room)); \
        struct attempt attempt = begin(program); \
        return returned(attempt, call); \
    }

EXECS(execv, path, environ, (const char *path, char *const argv[]),
      watched == room ? REAL(execve)(path, argv, watched) : REAL(execv)(path, argv))
EXECS(execvp, name, environ, (const char *name, char *const argv[]),
      watched == room ? REAL(execvpe)(name, argv, watched) : REAL(execvp)(name, argv))
EXECS(execve, path, envp, (const char *path, char *const argv[], char *const envp[]),
      REAL(execve)(path, argv, watched))
EXECS(execvpe, name, envp, (const char *name, char *const argv[], char *const envp[]),
      REAL(execvpe)(name, argv, watched))
EXECS(fexecve, "a program given by descriptor", envp, (int fd, char *const argv[], char *const envp[]),
      REAL(fexecve)(fd, argv, envp ? watched : NULL))
EXECS(execveat, path, envp, (int directory, const char *path, char *const argv[], char *const envp[], int flags),
      REAL(execveat)(directory, path, argv, watched, flags))
/* clang-format on */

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
    char **environment = environment_follows ? va_arg(rest, char **) : environ;
    char *room[lt_environment_room(environment)];
    char *const *watched = lt_environment_watched(environment, room, LT_COUNT(room));
    struct attempt attempt = begin(program);
    return returned(attempt, real(program, arguments, watched));
}

/* clang-format off */
#define EXECS_LIST(function, real, environment_follows) \
    LT_EXPORT int function(const char *program, const char *first, ...) \
    { \
        va_list rest; \
        va_start(rest, first); \
        int result = execute_list(REAL(real), program, first, rest, environment_follows); \
        va_end(rest); \
        return result; \
    }

EXECS_LIST(execl, execve, false)
EXECS_LIST(execle, execve, true)
EXECS_LIST(execlp, execvpe, false)
/* clang-format on */
