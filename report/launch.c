#include "launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

enum {
    CANNOT_EXECUTE = 126,
    NOT_FOUND = 127,
    SIGNALLED = 128,
    STRAGGLER_MS = 1000
};

/* A ledger of our own, through which later commands know what was started and how it ended. */
struct journal {
    struct lt_header header;
    struct lt_spawn_record spawn;
    struct lt_record program;
    char path[LT_MAX_STRING + 1];
};

static bool refuse(struct result *result, const char *cause, const char *remedy)
{
    add_remark(&result->obstacles, cause, remedy);
    return false;
}

static uint64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);

    setenv(variable, old && *old ? format("%s:%s", value, old) : value, 1);
}

static bool set_preload(struct result *result)
{
    char prefix[PATH_MAX] = "", *slash;
    const char *library;

    if (realpath("/proc/self/exe", prefix))
        for (int i = 0; i < 2 && (slash = strrchr(prefix, '/')); i++)
            *slash = '\0';
    library = format("%s/lib/libleaktrail.so", prefix);
    if (access(library, R_OK) != 0)
        return refuse(result, format("cannot read %s: %s", library, strerror(errno)),
                      "Keep bin/, lib/ and share/ together, as `make` and `make install` lay them out.");
    if (strpbrk(library, ":;$"))
        return refuse(result, format("the loader cannot preload %s", library),
                      "Install leaktrail under a path without ':', ';' or '$'.");
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    if (strchr(library, ' ')) {
        prepend("LD_LIBRARY_PATH", format("%s/lib", prefix));
        library = base_name(library);
    }
    prepend("LD_PRELOAD", library);
    return true;
}

static bool prepare_directory(struct launch *run, struct result *result)
{
    const char *temporary = getenv("TMPDIR"), *error;
    char *path = run->directory ? format("%s", run->directory)
                                : format("%s/leaktrail-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    char absolute[PATH_MAX];

    error = run->directory ? make_directories(path) : mkdtemp(path) ? NULL : strerror(errno);
    if (error || !realpath(path, absolute))
        return refuse(result,
                      format("cannot make the dump directory %s: %s", path, error ? error : strerror(errno)),
                      "Give -o a directory that you can write to.");
    run->directory = format("%s", absolute);
    return true;
}

/* The file that execvp() will choose, for the message if the preload cannot enter it. */
static const char *find_program(const char *name)
{
    for (const char *path = strchr(name, '/') ? NULL : getenv("PATH"); path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        const char *candidate = format("%.*s/%s", length ? (int)length : 1, length ? path : ".", name);
        struct stat status;

        if (access(candidate, X_OK) == 0 && stat(candidate, &status) == 0 && S_ISREG(status.st_mode))
            return candidate;
        path += length;
    }
    return name;
}

static void begin_journal(struct journal *journal, const char *name)
{
    struct lt_header *header = &journal->header;
    const char *program = find_program(name);
    struct utsname system;

    if (!realpath(program, journal->path))
        snprintf(journal->path, sizeof journal->path, "%s", program);
    journal->program =
        (struct lt_record){LT_STRING, (uint32_t)(sizeof journal->program + strlen(journal->path) + 8) & ~7U};
    *header = (struct lt_header){
        .version = LT_FORMAT_VERSION,
        .size = sizeof *header,
        .used = offsetof(struct journal, program) + journal->program.size,
        .started = nanoseconds(CLOCK_MONOTONIC),
        .wall_clock = nanoseconds(CLOCK_REALTIME),
        .pid = getpid(),
        .parent_pid = getppid(),
        .flags = LT_LAUNCHER,
    };
    memcpy(header->magic, LT_MAGIC, sizeof header->magic);
    if (getrandom(&header->run, sizeof header->run, 0) != sizeof header->run)
        header->run = lt_mix(header->wall_clock, (uint64_t)header->pid);
    if (uname(&system) == 0)
        snprintf(header->host, sizeof header->host, "%s", system.nodename);
    journal->spawn = (struct lt_spawn_record){{LT_SPAWN, sizeof journal->spawn},
                                              header->started,
                                              LT_SPAWN_PROGRAM,
                                              .program = offsetof(struct journal, program) / 8};
}

/* Past the file size limit, a write would kill us with SIGXFSZ. */
static bool write_journal(int fd, struct journal *journal)
{
    struct lt_header *header = &journal->header;
    struct rlimit limit;

    header->checksum =
        lt_checksum_record(lt_checksum_record(lt_checksum_header(header), &journal->spawn.head),
                           &journal->program) |
        1;
    errno = EFBIG;
    return (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= header->used) &&
           pwrite(fd, journal, header->used, 0) == (ssize_t)header->used;
}

static void set_variables(const struct launch *run, uint64_t id)
{
    setenv("LEAKTRAIL_DIR", run->directory, 1);
    setenv("LEAKTRAIL_RUN", format("%016" PRIx64, id), 1);
    /* AddressSanitizer otherwise refuses to start behind a preload. */
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (run->test)
        setenv("LEAKTRAIL_TEST", run->test, 1);
    if (run->kinds)
        setenv("LEAKTRAIL_KINDS", run->kinds, 1);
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

/* The terminal signals the whole process group. What is sent to us alone is passed on. */
static int wait_for(pid_t pid, const struct signals *signals)
{
    siginfo_t info;
    int status = 0;

    while (waitpid(pid, &status, WNOHANG) == 0)
        if (sigwaitinfo(&signals->awaited, &info) > 0 && info.si_signo != SIGCHLD &&
            info.si_code != SI_KERNEL)
            kill(pid, info.si_signo);
    return status;
}

static struct list dumps_of(const struct launch *run)
{
    DIR *directory = run->file_prefix ? opendir(run->directory) : NULL;
    const struct dirent *entry;
    struct list names = {0};

    while (directory && (entry = readdir(directory)))
        if (starts_with(entry->d_name, run->file_prefix))
            list_add(&names, format("%s", entry->d_name));
    if (directory)
        closedir(directory);
    return names;
}

/* Helpers often end just after the command, and a dump is only judged whole once its process has. */
static void wait_for_stragglers(const struct launch *run, struct result *result)
{
    uint64_t deadline = nanoseconds(CLOCK_MONOTONIC) / 1000000 + STRAGGLER_MS;
    struct list dumps = dumps_of(run);
    struct map running = {0};
    const char *name;

    FOR_EACH(name, dumps) {
        long pid = strtol(name + strlen(run->file_prefix), NULL, 10);
        struct pollfd process = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
        uint64_t now = nanoseconds(CLOCK_MONOTONIC) / 1000000;

        if (process.fd < 0)
            continue;
        if (!map_get(&running, &pid, sizeof pid) &&
            poll(&process, 1, now < deadline ? (int)(deadline - now) : 0) == 0) {
            *map_place(&running, &pid, sizeof pid) = (void *)name;
            add_remark(&result->unwatched,
                       format("process %ld was still running a second after the command", pid),
                       "Have the command wait for it, or judge the dumps again once it has ended.");
        }
        close(process.fd);
    }
}

static bool run_command(struct launch *run, int fd, struct journal *journal, struct result *result)
{
    struct signals signals;
    int status;

    hold_signals(&signals);
    if ((journal->spawn.pid = start(run->command, &signals)) < 0) {
        run->status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
        return refuse(result, format("cannot run %s: %s", run->command[0], strerror(errno)),
                      "Check the command after --. It is looked up in PATH, and not run by a shell.");
    }
    write_journal(fd, journal);
    status = wait_for(journal->spawn.pid, &signals);
    restore_signals(&signals);
    journal->header.ended = nanoseconds(CLOCK_MONOTONIC);
    journal->header.end = LT_END_EXIT;
    journal->header.status = status;
    write_journal(fd, journal);
    wait_for_stragglers(run, result);
    run->status = WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

bool launch(struct launch *run, struct result *result)
{
    struct journal *journal = NEW(struct journal);
    const char *path;
    bool ran = false;
    int fd;

    if (!set_preload(result) || !prepare_directory(run, result))
        return false;
    begin_journal(journal, run->command[0]);
    set_variables(run, journal->header.run);
    run->file_prefix = format("%016" PRIx64 "-", journal->header.run);
    path = format("%s/%srun" LT_SUFFIX, run->directory, run->file_prefix);
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && write_journal(fd, journal))
        ran = run_command(run, fd, journal, result);
    else
        refuse(result, format("cannot write to the dump directory %s: %s", run->directory, strerror(errno)),
               "Give -o a directory that you can write to and that has room.");
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !ran)
        unlink(path);
    return ran;
}

void remove_dumps(const struct launch *run)
{
    struct list dumps = dumps_of(run);
    const char *name;

    FOR_EACH(name, dumps)
        unlink(format("%s/%s", run->directory, name));
    if (run->file_prefix)
        rmdir(run->directory);
}
