/* A child has its own ledger, in the scope that started it, and answers only for what it acquired. */
#include <spawn.h>

#include "support.h"

static char *self[] = {"./children", "child", NULL};
static void *volatile inherited;

static void after_exec(void)
{
    /* clang-format off */
    NULL_FD(); // expect: leak fd test=exec; expect: leak fd test=vfork; expect: leak fd test=system
    /* clang-format on */
}

static void after_spawn(void)
{
    ok(dup(0)); // expect: leak fd test=spawn count=2
}

static void run(void (*child)(void))
{
    pid_t pid = fork();

    if (pid == 0)
        child();
    exit_status(pid);
}

static void leak_and_exit(void)
{
    inherited = NULL; /* the parent's block, lost here, is not the child's leak */
    NULL_FD();        // expect: leak fd test=fork
    use(malloc(5));   // expect: leak heap test=fork
    exit(0);
}

static void leak_and_quit(void)
{
    NULL_FD(); // expect: leak fd test=_exit note
    use(malloc(5));
    _exit(0);
}

static void run_own_test_and_quit(void)
{
    TEST("in child", NULL_FD()); // expect: leak fd
    _exit(0);
}

static void execute(void)
{
    execlp("no-such-program", "x", NULL);
    execl(self[0], self[0], self[1], NULL);
}

static void crash(void)
{
    NULL_FD();
    abort(); // expect: crash process test=crash note
}

/* The child closes its own copy, in memory that it shares with the parent. */
static void through_vfork(void)
{
    int fd = NULL_FD();  // expect: leak fd test=vfork
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

    if (pid == 0) {
        close(fd); // NOLINT(clang-analyzer-unix.Vfork): as Python's subprocess does
        execv(self[0], self);
        _exit(1);
    }
    CHECK(exit_status(pid) == 0);
}

/* It outlives the test, and is charged to it all the same. */
static pid_t spawn(void)
{
    char *words[] = {self[0], "a", "b", NULL};
    pid_t pid;

    CHECK(!posix_spawn(&pid, *self, 0, 0, words, environ)); // expect: late-release process test=spawn count=2
    return pid;
}

/* No fork handler runs, so the child must not write to the parent's ledger. */
static void through_raw_fork(void)
{
    pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

    if (pid == 0)
        exit(NULL_FD() < 0);
    CHECK(exit_status(pid) == 0);
}

int main(int argc, char **argv)
{
    pid_t first, second;

    if (argc > 1) {
        (argc == 2 ? after_exec : after_spawn)();
        return !*argv;
    }
    inherited = malloc(9);
    NULL_FD(); // expect: retained fd test=- note; expect: exec-inherited fd test=- note
    TEST("fork", run(leak_and_exit));
    TEST("_exit", run(leak_and_quit));
    // expect-warning: was not scanned: it ended by _exit
    TEST("outer", run(run_own_test_and_quit));
    TEST("exec", run(execute));
    TEST("crash", run(crash));
    // expect-notes: exec-inherited fd 1 test=vfork
    TEST("vfork", through_vfork());
    TEST("spawn", first = spawn(), second = spawn());
    TEST("next", CHECK(exit_status(first) == 0 && exit_status(second) == 0));
    // What these programs keep is for their authors to choose.
    // expect-notes: leak fd any test=system; expect-notes: leak heap any test=system
    TEST("system", CHECK(system("./children child; sort /dev/null | cat; bash -c 'exec 7<&0'") == 0));
    TEST("raw fork", through_raw_fork());
    return 0;
}
