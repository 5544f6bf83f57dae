/* Linked statically. The argument names the case. */
#include "support.h"

#include <locale.h>
#include <spawn.h>

static void *churn(void *unused)
{
    for (int i = 0; i < 100; i++) {
        int fd = ok(open("/etc/passwd", O_RDONLY));
        char *pages = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);

        pages = mremap(pages, PAGE, 40 * PAGE, MREMAP_MAYMOVE);
        ok(munmap(pages + PAGE, PAGE));
        ok(munmap(pages, 40 * PAGE));
        ok(close(fd));
    }
    return unused;
}

static void be_correct(void)
{
    static void *kept;
    pthread_t thread = start_thread(churn, NULL);
    char *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int fd = NULL_FD();
    pid_t child;

    churn(NULL);
    pthread_join(thread, NULL);
    CHECK(setlocale(LC_ALL, "C.UTF-8"));
    use(kept = malloc(8 << 20));
    CHECK(mmap(shared, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == shared);
    ok(dup2(fd, 0));
    ok(dup2(fd, 300));
    if ((child = fork()) == 0)
        _exit(0);
    CHECK(exit_status(child) == 0);
    CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    CHECK(exit_status(child) == 0);
    ok(close(fd));
    ok(close_range(300, ~0U, 0));
}

/* With the launcher stopped, nothing empties the buffer. */
static void flood(void)
{
    ok(kill(getppid(), SIGSTOP));
    for (int i = 0; i < 2000; i++)
        close(NULL_FD());
    ok(kill(getppid(), SIGCONT));
}

static void meet(const char *fifo, int mode)
{
    close(ok(open(fifo, mode)));
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (strcmp(argv[1], "correct") == 0) {
        be_correct();
    } else if (strcmp(argv[1], "flood") == 0) {
        flood();
    } else if (strcmp(argv[1], "inside") == 0) {
        meet(argv[2], O_WRONLY);
        meet(argv[3], O_RDONLY);
    } else if (strcmp(argv[1], "outside") == 0) {
        meet(argv[2], O_RDONLY);
        if (fork() == 0)
            execl(argv[0], argv[0], "leak", NULL);
        wait(NULL);
        ok(memfd_create("outsider", 0));
        meet(argv[3], O_WRONLY);
    } else if (strcmp(argv[1], "crash") == 0) {
        abort();
    } else {
        ok(memfd_create("left open", 0));
    }
    return 0;
}
