/* Error paths. Each case is clean until a call fails, and main then returns what it does. */
#include <assert.h>

#include "support.h"

struct connection {
    int fd;
    char *buffer, *name;
};

static struct connection *current;

/* `mistake` says what it does wrong when the buffer cannot be had. */
static NOINLINE struct connection *connect_with(const char *mistake)
{
    struct connection *connection = calloc(1, sizeof *connection); // the connection

    if (!connection)
        return NULL;
    if ((connection->fd = open("/dev/null", O_RDONLY)) < 0) { // the descriptor
        free(connection);
        return NULL;
    }
    if ((connection->buffer = use(malloc(100)))) // the buffer
        return connection;
    if (strcmp(mistake, "dereferences") == 0)
        *(volatile char *)connection->buffer = 0; // NOLINT(clang-analyzer-core.NullDereference): the crash
    if (strcmp(mistake, "hangs") == 0 || (strcmp(mistake, "stalls once") == 0 && mkdir("stalled", 0700) == 0))
        pause();
    if (strcmp(mistake, "exits") == 0 || strcmp(mistake, "exits with 0") == 0)
        exit(strcmp(mistake, "exits") == 0);
    if (strcmp(mistake, "quits") == 0)
        _exit(1);
    assert(strcmp(mistake, "asserts") != 0);
    if (strcmp(mistake, "closes twice") == 0)
        close(connection->fd);
    if (strcmp(mistake, "forgets the descriptor") != 0)
        close(connection->fd);
    if (strcmp(mistake, "forgets the block") != 0)
        free(connection);
    return NULL;
}

static NOINLINE void disconnect(struct connection *connection)
{
    close(connection->fd);
    free(connection->buffer);
    free(connection->name);
    free(connection);
}

static NOINLINE int give_name(struct connection *connection)
{
    return (connection->name = strdup("name")) ? 0 : 1;
}

/* The connection is main's to end, through the global, unless it is `dropped`. */
static NOINLINE int serve(int is_dropped)
{
    if (!(current = connect_with("")))
        return 1;
    if (give_name(current) == 0)
        return 0;
    if (is_dropped)
        current = use(NULL);
    return 1;
}

static NOINLINE int opens_three(void)
{
    int first = dup(0), second, third;

    if (first < 0 || (second = dup(0)) < 0)
        return 1;
    if ((third = dup(0)) >= 0)
        close(first), close(third);
    close(second);
    return third < 0;
}

/* In the plain run, it keeps the descriptor or closes it. The fallback's is always kept. */
static NOINLINE int falls_back(int keeps)
{
    int fd = dup(0);

    if (fd < 0)
        return open("/dev/null", O_RDONLY) < 0; // the fallback
    return keeps ? 0 : close(fd);
}

/* The plain run keeps the second. If that fails, the first is left in its place. */
static NOINLINE int keeps_the_second(void)
{
    int first = open("/dev/null", O_RDONLY); // the first

    if (first < 0)
        return 0;
    return dup(first) < 0 ? 0 : close(first);
}

/* Only the first run in a directory gets to the call. */
static NOINLINE void once_only(void)
{
    if (mkdir("visited", 0700) == 0)
        free(use(malloc(1)));
}

/* It does not check fork(). Signal zero would harm nobody. */
static NOINLINE int signals_child(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(0);
    if (kill(child, 0) != 0)
        puts("refused");
    waitpid(child, NULL, 0);
    return 0;
}

int main(int argc, char **argv)
{
    const char *how = argv[argc - 1];
    struct connection *connection;

    if (strcmp(how, "signals") == 0)
        return signals_child();
    if (strncmp(how, "falls back", 10) == 0)
        return falls_back(strcmp(how, "falls back and keeps") == 0);
    if (strcmp(how, "keeps the second") == 0)
        return keeps_the_second();
    if (strcmp(how, "opens three") == 0)
        return opens_three();
    if (strcmp(how, "serves") == 0 || strcmp(how, "serves and drops") == 0) {
        if (serve(strcmp(how, "serves") != 0) != 0)
            return 1;
        disconnect(current);
        return 0;
    }
    if (strcmp(how, "once only") == 0)
        once_only();
    if (strcmp(how, "always leaks") == 0)
        use(malloc(7));
    if (!(connection = connect_with(how)))
        return 1;
    if (give_name(connection) != 0)
        return strcmp(how, "hides the failure") != 0;
    disconnect(connection);
    return 0;
}
