#include "system/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "interpose/format/known.h"
#include "kernel/watch.h"
#include "system/alias.h"
#include "system/journal.h"
#include "system/proc.h"

enum {
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
    SIGNALLED = 128,
    STRAGGLER_MS = 1000,
    KILL_ROUNDS = 250,
    KILL_ROUND_MICROSECONDS = 20000,
};

static const char *variable_named(const char *name)
{
    return getenv(name);
}

struct lt_job job_from_environment(void)
{
    return lt_job_read(variable_named);
}

bool job_has_other_ranks(const struct lt_job *job)
{
    return job->rank != LT_NO_RANK && job->size != 1;
}

static bool refuse(struct result *result, const char *cause, const char *remedy)
{
    remark_add(&result->unjudged, cause, remedy);
    return false;
}

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);

    setenv(variable, old && *old ? format("%s:%s", value, old) : value, 1);
}

static bool set_preload(struct result *result)
{
    char prefix[PATH_MAX] = "", *slash;
    const char *library, *loadable;

    if (realpath("/proc/self/exe", prefix))
        for (int i = 0; i < 2 && (slash = strrchr(prefix, '/')); i++)
            *slash = '\0';
    library = format("%s/lib/libleaktrail.so", prefix);
    if (access(library, R_OK) != 0)
        return refuse(result, format("cannot read %s: %s", library, strerror(errno)),
                      "Keep bin/, lib/ and share/ together, as `make` and `make install` lay them out.");
    if (!(loadable = alias_for_loader(prefix)))
        return refuse(
            result, format("the loader cannot preload %s", library),
            "Install leaktrail under a path without ':', ';' or '$', or set XDG_CACHE_HOME to such a "
            "directory that you can write to.");
    library = format("%s/lib/libleaktrail.so", loadable);
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    if (strchr(library, ' ')) {
        prepend("LD_LIBRARY_PATH", format("%s/lib", loadable));
        library = path_base(library);
    }
    prepend("LD_PRELOAD", library);
    return true;
}

static bool prepare_directory(struct launch *run, struct result *result)
{
    char *path =
        run->directory ? format("%s", run->directory) : format("%s/leaktrail-XXXXXX", directory_temporary());
    char absolute[PATH_MAX];

    const char *error = run->directory ? directory_make(path) : mkdtemp(path) ? NULL : strerror(errno);
    if (error || !realpath(path, absolute))
        return refuse(result,
                      format("cannot make the dump directory %s: %s", path, error ? error : strerror(errno)),
                      "Give -o a directory that you can write to.");
    run->directory = format("%s", absolute);
    return true;
}

static void set_variables(const struct launch *run, const char *id)
{
    setenv("LEAKTRAIL_DIR", run->directory, 1);
    setenv("LEAKTRAIL_RUN", id, 1);
    prepend(lt_asan_variable, lt_asan_option);
    if (run->test)
        setenv("LEAKTRAIL_TEST", run->test, 1);
    if (run->kinds)
        setenv("LEAKTRAIL_KINDS", run->kinds, 1);
    if (run->repeat)
        setenv("LEAKTRAIL_REPEAT", run->repeat, 1);
    if (run->limits)
        setenv("LEAKTRAIL_LIMIT", run->limits, 1);
    if (run->fail_at)
        setenv("LEAKTRAIL_FAIL_AT", run->fail_at, 1);
    if (run->only_test)
        setenv("LEAKTRAIL_ONLY", run->only_test, 1);
    if (run->free_stacks)
        setenv("LEAKTRAIL_FREE_STACKS", "1", 1);
    if (run->no_gc)
        setenv("LEAKTRAIL_NO_GC", "1", 1);
}

struct signals {
    sigset_t awaited, old_mask;
    struct sigaction old_child_action;
};

static void hold_signals(struct signals *signals)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    sigemptyset(&signals->awaited);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&signals->awaited, numbers[i]);
    sigprocmask(SIG_BLOCK, &signals->awaited, &signals->old_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->old_child_action);
}

static void restore_signals(const struct signals *signals)
{
    sigaction(SIGCHLD, &signals->old_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->old_mask, NULL);
}

/* Returns the pid, or -1 with errno saying why the command did not start. */
static pid_t start(char **command, const struct signals *signals)
{
    int channel[2], error = 0;
    pid_t pid;

    if (pipe2(channel, O_CLOEXEC) != 0)
        return -1;
    if ((pid = fork()) == 0) {
        restore_signals(signals);
        execvp(command[0], command);
        error = errno;
        _exit(write(channel[1], &error, sizeof error) > 0 ? NOT_FOUND : CANNOT_EXECUTE);
    }
    if (pid < 0)
        error = errno;
    close(channel[1]);
    if (pid > 0 && read(channel[0], &error, sizeof error) > 0)
        waitpid(pid, NULL, 0);
    close(channel[0]);
    errno = error;
    return error ? -1 : pid;
}

static struct list dumps_of(const struct launch *run)
{
    struct list names = {0};

    if (run->file_prefix)
        directory_list(run->directory, run->file_prefix, &names);
    return names;
}

/* A child that has only just been forked has no dump yet. */
static struct list pids_of(const struct launch *run, const struct journal *journal)
{
    struct list pids = proc_group_members(format("LEAKTRAIL_RUN=%s", journal->id)), dumps = dumps_of(run);

    FOR_EACH(const char *, name, dumps) {
        pid_t pid = (pid_t)strtol(name + strlen(run->file_prefix), NULL, 10);

        if (pid > 0 && getpgid(pid) >= 0 &&
            !journal_is_foreign(journal, format("%s/%s", run->directory, name)))
            list_add(&pids, AS_ITEM(pid));
    }
    return pids;
}

/* `deadline` is in milliseconds. */
static bool ends_before(int pidfd, uint64_t deadline, struct watch *watch)
{
    for (;;) {
        uint64_t now = nanoseconds(CLOCK_MONOTONIC) / 1000000, left = now < deadline ? deadline - now : 0;

        if (poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, watch && left ? WATCH_PERIOD_MS : (int)left) != 0)
            return true;
        if (!left)
            return false;
        watch_collect(watch);
    }
}

/* Helpers often end just after the command, and a dump is only judged whole once its process has. */
static void wait_for_stragglers(const struct launch *run, const struct journal *journal, struct watch *watch,
                                struct result *result)
{
    uint64_t deadline = nanoseconds(CLOCK_MONOTONIC) / 1000000 + STRAGGLER_MS;
    struct map seen = {0};

    /* One that we wait for may start another. */
    for (bool waited = run->file_prefix; waited;) {
        struct list pids = pids_of(run, journal);

        waited = false;
        FOR_EACH(const void *, pid, pids) {
            int pidfd = MAP_ADD(&seen, pid) ? (int)syscall(SYS_pidfd_open, AS_NUMBER(pid), 0) : -1;
            uint64_t now = nanoseconds(CLOCK_MONOTONIC) / 1000000;

            if (pidfd < 0)
                continue;
            waited |= now < deadline;
            if (!ends_before(pidfd, deadline, watch))
                remark_add(&result->unwatched,
                           format("process %d was still running a second after the command", AS_NUMBER(pid)),
                           "Have the command wait for it, or judge the dumps again once it has ended.");
            close(pidfd);
        }
    }
}

/* The terminal signals the whole process group. What is sent to us alone is passed on. Returns false if the
 * time is up. */
static bool wait_for(pid_t pid, const struct signals *signals, double timeout, struct watch *watch,
                     int *status, siginfo_t *received)
{
    uint64_t deadline = nanoseconds(CLOCK_MONOTONIC) + (uint64_t)(timeout * 1e9), now;
    siginfo_t info;
    pid_t ended;

    /* With a timeout, orphans become our children too. */
    while ((ended = waitpid(timeout ? -1 : pid, status, WNOHANG)) != pid && ended >= 0) {
        uint64_t period = watch_collect(watch) ? 0 : WATCH_PERIOD_MS * 1000000, pause;

        if ((now = nanoseconds(CLOCK_MONOTONIC)) >= deadline && timeout)
            return false;
        pause = watch ? period : deadline - now;
        struct timespec left = (struct timespec){(time_t)(pause / 1000000000), (long)(pause % 1000000000)};
        if (ended || sigtimedwait(&signals->awaited, &info, timeout || watch ? &left : NULL) <= 0 ||
            info.si_signo == SIGCHLD)
            continue;
        *received = info;
        if (info.si_code != SI_KERNEL)
            kill(pid, info.si_signo);
    }
    /* The command may have died of the terminal's signal before we looked for ours. */
    while (sigtimedwait(&signals->awaited, &info, &(struct timespec){0}) > 0)
        if (info.si_signo != SIGCHLD)
            *received = info;
    return true;
}

/* A process may start another before it dies, so the tree is listed until it is empty. One that is stuck in
 * the kernel is left behind. */
static void end_hang(const struct list *others, struct journal *journal)
{
    struct list pids = proc_descendants(others), watched = {0};
    const char *path;

    FOR_EACH(const void *, pid, pids) {
        struct list threads =
            proc_find_ledger(AS_NUMBER(pid), &path) ? (struct list){0} : proc_threads(AS_NUMBER(pid));

        list_add_all(&watched, &threads);
    }
    journal->header.flags |= LT_TIMED_OUT;
    journal->threads = watched;
    proc_ask_for_stacks(&watched);
    for (int round = 0; round < KILL_ROUNDS && (pids = proc_descendants(others)).count; round++) {
        /* Otherwise a parent might notice its child's death, and carry on. */
        FOR_EACH(const void *, pid, pids)
            kill(AS_NUMBER(pid), SIGSTOP);
        FOR_EACH(const void *, pid, pids)
            kill(AS_NUMBER(pid), SIGKILL);
        usleep(KILL_ROUND_MICROSECONDS);
    }
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static bool supervise(struct launch *run, int fd, struct journal *journal, struct result *result)
{
    /* Children that we had before our exec are not the command's. */
    struct list others = run->timeout ? proc_descendants(&(struct list){0}) : (struct list){0};
    const struct watched_run watched = {&journal->header, &journal->place, journal->id, run->directory};
    struct watch *watch = run->bpf && run->file_prefix ? watch_begin(&watched) : NULL;
    siginfo_t received = {0};
    struct signals signals;
    int status = 0;

    if (run->timeout)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    hold_signals(&signals);
    if ((journal->spawn.pid = start(run->command, &signals)) < 0) {
        run->status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
        return refuse(result, format("cannot run %s: %s", run->command[0], strerror(errno)),
                      "Check the command after --. It is looked up in PATH, and not run by a shell.");
    }
    journal_write(fd, journal);
    if (wait_for(journal->spawn.pid, &signals, run->timeout, watch, &status, &received)) {
        run->status = WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
        run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    } else {
        end_hang(&others, journal);
        status = SIGKILL;
    }
    journal->header.ended = nanoseconds(CLOCK_MONOTONIC);
    journal->header.end = LT_END_EXIT;
    journal->header.status = status;
    journal->header.flags |= received.si_signo ? LT_INTERRUPTED : 0;
    run->by_keyboard = received.si_signo == SIGINT && received.si_code == SI_KERNEL && WIFSIGNALED(status) &&
                       WTERMSIG(status) == SIGINT;
    wait_for_stragglers(run, journal, watch, result);
    watch_end(watch, &watched);
    journal_write(fd, journal);
    /* A signal that came meanwhile was meant for the command. */
    while (sigtimedwait(&signals.awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    restore_signals(&signals);
    return true;
}

static int create_journal(struct launch *run, struct journal *journal, const char **path,
                          struct result *result)
{
    const char *prefix = format("%s-", journal->id);

    if (!prepare_directory(run, result))
        return -1;
    *path = format("%s/%srun" LT_SUFFIX, run->directory, prefix);
    int fd = open(*path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && journal_write(fd, journal)) {
        run->file_prefix = prefix;
        return fd;
    }
    refuse(result, format("cannot write to the dump directory %s: %s", run->directory, strerror(errno)),
           "Give -o a directory that you can write to and that has room.");
    if (fd >= 0) {
        close(fd);
        unlink(*path);
    }
    return -1;
}

bool launch_run(struct launch *run, struct result *result)
{
    struct journal *journal = NEW(struct journal);
    const char *path = NULL;
    int fd;

    journal_begin(journal, run->command[0], &run->job);
    /* The tests' own results still count, so without a place for dumps they run unwatched. */
    if ((fd = create_journal(run, journal, &path, result)) < 0) {
        supervise(run, fd, journal, result);
        return false;
    }
    set_variables(run, journal->id);
    bool ran = set_preload(result) && supervise(run, fd, journal, result);
    close(fd);
    run->call_was_failed =
        run->fail_at && unlink(format("%s/%s" LT_FAILED_MARK, run->directory, journal->id)) == 0;
    if (!ran)
        unlink(path);
    return ran;
}

void launch_remove_dumps(const struct launch *run)
{
    struct list dumps = dumps_of(run);

    FOR_EACH(const char *, name, dumps)
        unlink(format("%s/%s", run->directory, name));
    if (run->file_prefix)
        rmdir(run->directory);
}
