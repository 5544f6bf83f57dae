/* Starts its arguments with an environment of its own making, in each way that libc has. */
#include <spawn.h>

#include "cases.h"

static char *given[] = {"A=1", "PATH=/usr/bin:/bin", NULL};

#define EXECS(name, call)                                                                                    \
    CASE(by_##name)                                                                                          \
    {                                                                                                        \
        environ = given;                                                                                     \
        CHECK((call) == 0);                                                                                  \
    }

EXECS(execv, execv(arguments[0], arguments))
EXECS(execvp, execvp(arguments[0], arguments))
EXECS(execve, execve(arguments[0], arguments, given))
EXECS(execvpe, execvpe(arguments[0], arguments, given))
EXECS(fexecve, fexecve(fileno(freopen(arguments[0], "r", stdin)), arguments, given))
EXECS(execl, execl(arguments[0], arguments[0], arguments[1], NULL))
EXECS(execlp, execlp(arguments[0], arguments[0], arguments[1], NULL))
EXECS(execle, execle(arguments[0], arguments[0], arguments[1], NULL, given))

CASE(by_posix_spawn)
{
    pid_t child;

    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, given) == 0 && exit_status(child) == 0);
}

CASE(by_null)
{
    CHECK(execve(arguments[0], arguments, use(NULL)) == 0);
}

static const char *command_line(char **arguments)
{
    static char line[1000];

    snprintf(line, sizeof line, "%s %s", arguments[0], arguments[1]);
    return line;
}

CASE(by_system)
{
    clearenv();
    CHECK(system(command_line(arguments)) == 0 && !environ);
}

CASE(by_popen)
{
    clearenv();
    CHECK(pclose(popen(command_line(arguments), "w")) == 0 && !environ);
}

CASE(from_nowhere)
{
    CHECK(execve(arguments[0], arguments, use((void *)8)) == -1 && errno == EFAULT);
}
