/* Each way for a child to be released, and to be left behind. */
#include "starting.h"

static void stop_and_continue(pid_t pid)
{
    CHECK(kill(pid, SIGSTOP) == 0 && waitpid(pid, NULL, WUNTRACED) == pid);
    CHECK(kill(pid, SIGCONT) == 0 && waitpid(pid, NULL, WCONTINUED) == pid);
    CHECK(kill(pid, SIGSTOP) == 0 && waitid(P_PID, pid, &(siginfo_t){0}, WSTOPPED) == 0);
    CHECK(kill(pid, SIGCONT) == 0 && waitpid(pid, NULL, WNOHANG) == 0);
}

static void reap_in_each_way(void)
{
    pid_t pid = forked();
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);

    ok(fd < 0 ? wait(NULL) : waitid(P_PIDFD, fd, &(siginfo_t){0}, WEXITED) | close(fd));
    forked(), ok(wait(NULL));
    spawned(), ok(wait3(NULL, 0, NULL));
    ok(wait4(vforked("true"), NULL, 0, NULL));
    ok(waitpid(cloned(), NULL, __WALL));
    ok(waitid(P_PID, forked(), NULL, WEXITED));
    ok(syscall(SYS_wait4, forked(), NULL, 0, NULL));
    ok(kill(pid = lasting(), SIGKILL)), exit_status(pid);
    CHECK(system("true") == 0 && pclose(popen("true", "r")) == 0);
    CHECK(posix_spawn(&pid, "./absent", NULL, NULL, nothing, environ) == ENOENT);
}

static void reap_all(int number)
{
    int saved_errno = errno;

    (void)number;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved_errno;
}

/* The last child is still running when the test returns. */
static void leave_them_to(void (*handler)(int), int flags)
{
    ok(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
    forked(), vforked("true"), spawned();
}

int main(void)
{
    pid_t pid;

    // A child of clone() runs no fork handler, and so has no dump.
    // expect-unwatched: in reaps, left no dump; expect-unwatched: in reaps, left no dump
    TEST("reaps", reap_in_each_way());
    TEST("ignores", leave_them_to(SIG_IGN, 0));
    TEST("does not wait", leave_them_to(SIG_DFL, SA_NOCLDWAIT));
    TEST("handles", leave_them_to(reap_all, 0));
    signal(SIGCHLD, SIG_DFL);

    TEST("hands on", peek(pid = forked())); // expect: late-release process by=takes
    TEST("takes", exit_status(pid));
    TEST("fork", peek(forked()));                  // expect: leak process
    TEST("vfork", peek(vforked("true")));          // expect: leak process
    TEST("exec fails", peek(vforked("./absent"))); // expect: leak process
    TEST("posix_spawn", peek(spawned()));          // expect: leak process
    // expect-unwatched: in clone, left no dump
    TEST("clone", peek(cloned())); // expect: leak process
    // Before glibc 2.33 it looks a group up. expect-notes: retained heap any test=forkpty
    TEST("forkpty", on_terminal());                   // expect: leak process
    TEST("popen", fgetc(popen("true", "r")));         // expect: leak process
    TEST("only stops", stop_and_continue(lasting())); // expect: leak process
    lasting();                                        // expect: leak process test=-
    return 0;
}
