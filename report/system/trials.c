#include "system/trials.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "load/dump.h"
#include "load/load.h"
#include "model/finding.h"
#include "system/shm.h"

#define TRIAL_OUTPUT "output.txt"

enum {
    OPEN_DIRECTORIES = 8,
    NOT_LAUNCHED = 2,
    TIMED_OUT = 3,
};

static const int stopping[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void trials_remove_directory(const char *path)
{
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* A launch changes this process's environment, so each has a process of its own. Its status is zero if the
 * call was failed and the run ended in time, or for the plain run if the command succeeded. What the command
 * prints goes to a file beside its dumps. */
static pid_t launch_apart(struct launch launch, const sigset_t *mask)
{
    struct result result = {0};
    pid_t pid = fork();

    if (pid != 0)
        return pid;
    sigprocmask(SIG_SETMASK, mask, NULL);
    mkdir(launch.directory, 0777);
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int output =
        open(format("%s/" TRIAL_OUTPUT, launch.directory), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (launch_run(&launch, &result)) {
        struct list dumps = dumps_load(&LIST_OF(launch.directory), launch.file_prefix, &result);

        shm_note_removed(&dumps);
        FOR_EACH(const struct dump *, dump, dumps)
            if (launch.call_was_failed && dump->header->flags & LT_TIMED_OUT)
                _exit(TIMED_OUT);
        _exit(launch.fail_at && lt_site_key(launch.fail_at) ? !launch.call_was_failed : launch.status != 0);
    }
    FOR_EACH(const struct remark *, remark, result.unjudged)
        dprintf(output, "%s. %s", remark->cause, remark->remedy);
    _exit(NOT_LAUNCHED);
}

static void hold_signals(sigset_t *awaited, sigset_t *old)
{
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(awaited);
    sigaddset(awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT(stopping); i++)
        sigaddset(awaited, stopping[i]);
    fflush(NULL);
    sigprocmask(SIG_BLOCK, awaited, old);
}

/* Returns the pid of a child that has ended, or zero if we are asked to stop. */
static pid_t next_ending(const sigset_t *awaited, int *status)
{
    sigset_t others = *awaited;
    pid_t pid;

    sigdelset(&others, SIGCHLD);
    /* A key on the terminal ends the children too, and those must not count as finished. */
    while ((pid = waitpid(-1, status, WNOHANG)) == 0)
        if (sigismember(&others, sigwaitinfo(awaited, NULL)) == 1)
            return 0;
    return sigtimedwait(&others, NULL, &(struct timespec){0}) > 0 ? 0 : pid;
}

static void stop(pid_t pid, const char *directory)
{
    if (waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGTERM) == 0)
        waitpid(pid, NULL, 0);
    trials_remove_directory(directory);
}

double trials_list_sites(const struct trials *trials, const char *kinds, struct result *result)
{
    struct launch launch = trials->model;
    uint64_t began = nanoseconds(CLOCK_MONOTONIC);
    sigset_t awaited, old;
    int status = 0;
    char *said = "";

    launch.directory = format("%s/plain", launch.directory);
    launch.fail_at = format(LT_LIST_SITES "%s", kinds);
    hold_signals(&awaited, &old);
    pid_t pid = launch_apart(launch, &old), ended = pid;
    while (pid > 0 && (ended = next_ending(&awaited, &status)) > 0 && ended != pid)
        continue;
    if (!ended)
        stop(pid, launch.directory);
    sigprocmask(SIG_SETMASK, &old, NULL);

    const char *output = format("%s/" TRIAL_OUTPUT, launch.directory);
    if (!ended) {
        remark_add(&result->unjudged, "it was interrupted before any call was failed", "Run it to its end.");
    } else if (pid < 0 || !WIFEXITED(status) || WEXITSTATUS(status) == NOT_LAUNCHED) {
        file_read(output, &said, NULL);
        remark_add(&result->unjudged, "the command could not be run", said);
    } else {
        if (WEXITSTATUS(status))
            remark_add(&result->warnings, "the command fails although no call is failed",
                       format("Its output is in %s.", output));
        return (double)(nanoseconds(CLOCK_MONOTONIC) - began) / 1e9;
    }
    return -1;
}

struct running {
    pid_t pid;
    struct launch launch;
};

bool trials_run(struct trials *trials, const struct list *sites)
{
    struct running *all = memory_allocate(trials->at_once * sizeof *all), *end = all;
    sigset_t awaited, old;
    size_t started = 0;
    pid_t ended = -1;
    int status;

    hold_signals(&awaited, &old);
    while (ended && (started < sites->count || end > all)) {
        progress_show("failing sites", trials->finished, sites->count);
        if (started < sites->count && end < all + trials->at_once) {
            const struct provocation *site = sites->items[started++];

            end->launch = trials->model;
            end->launch.directory = format("%s/%016" PRIx64, trials->model.directory, site->key);
            end->launch.fail_at = site->site;
            end->launch.only_test = site->test;
            end->pid = launch_apart(end->launch, &old);
            end += end->pid > 0;
            continue;
        }
        struct running *run = all;
        for (ended = next_ending(&awaited, &status); run < end && run->pid != ended;)
            run++;
        if (run == end)
            continue;
        if (WIFEXITED(status) && WEXITSTATUS(status) == TIMED_OUT) {
            /* A busy machine can look like a hang, so the second run with twice the time decides. */
            if (run->launch.timeout <= trials->model.timeout) {
                trials_remove_directory(run->launch.directory);
                run->launch.timeout *= 2;
                if ((run->pid = launch_apart(run->launch, &old)) > 0)
                    continue;
            }
            status = 0;
        }
        if (status != 0)
            trials_remove_directory(run->launch.directory);
        /* A test may reach the site only after the tests before it. */
        if (status != 0 && run->launch.only_test) {
            run->launch.only_test = NULL;
            if ((run->pid = launch_apart(run->launch, &old)) > 0)
                continue;
        }
        trials->finished++;
        *run = *--end;
    }
    for (const struct running *run = all; run < end; run++)
        stop(run->pid, run->launch.directory);
    sigprocmask(SIG_SETMASK, &old, NULL);
    progress_clear();
    return ended;
}
