/* A client waits for its server's answer. The argument says what the server does if malloc fails. */
#include "support.h"

static NOINLINE int serve(int fd, const char *mistake)
{
    char *answer = use(calloc(1, 1));

    if (!answer && strcmp(mistake, "hangs") == 0)
        pause(); // the server's hang
    if (!answer)
        return strcmp(mistake, "fails") == 0;
    ok(write(fd, answer, 1));
    free(answer);
    return 0;
}

int main(int argc, char **argv)
{
    int ends[2];
    char answer;

    ok(pipe(ends));
    pid_t server = ok(fork());
    if (server)
        ok(read(ends[0], &answer, 1)); // the client's hang
    int status = server ? exit_status(server) : serve(ends[1], argv[argc - 1]);
    close(ends[0]);
    close(ends[1]);
    return status;
}
