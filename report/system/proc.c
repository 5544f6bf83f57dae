#include "system/proc.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "interpose/format/format.h"

enum {
    MAX_THREADS = 4096,
    ANSWER_ROUNDS = 100,
    EXEC_ROUNDS = 50,
    ROUND_MICROSECONDS = 10000,
};

/* Empty if it cannot be read. */
static const char *read_small(const char *path)
{
    static char text[8192];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;

    if (file)
        fclose(file);
    text[size] = '\0';
    return text;
}

static struct list numbers_in(const char *path)
{
    DIR *directory = opendir(path);
    const struct dirent *entry;
    struct list numbers = {0};

    while (directory && (entry = readdir(directory)))
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            list_add(&numbers, AS_ITEM(strtol(entry->d_name, NULL, 10)));
    if (directory)
        closedir(directory);
    return numbers;
}

static uint64_t status_field(const char *status, const char *label, int base)
{
    const char *at = strstr(status, label);

    return at ? strtoull(at + strlen(label), NULL, base) : 0;
}

struct list proc_descendants(const struct list *spared)
{
    struct list all = numbers_in("/proc"), found = {0}, parents = {0};
    struct map children = {0};

    FOR_EACH(const void *, pid, all) {
        const char *status = read_small(format("/proc/%d/status", AS_NUMBER(pid)));
        const void *parent = AS_ITEM(status_field(status, "\nPPid:", 10));

        /* A process whose first thread has ended looks like a zombie. */
        if (!list_has(spared, pid) &&
            (!strstr(status, "\nState:\tZ") || status_field(status, "\nThreads:", 10) > 1))
            list_add(MAP_OBJECT(&children, parent, struct list), pid);
    }
    list_add(&parents, AS_ITEM(getpid()));
    FOR_EACH(const void *, pid, parents) {
        const struct list *own = MAP_OBJECT(&children, pid, struct list);

        list_add_all(&found, own);
        list_add_all(&parents, own);
    }
    return found;
}

static bool started_with(int pid, const char *variable)
{
    char *environment;
    size_t size;

    /* In the middle of an exec the environment is empty. */
    for (int round = 0; round < EXEC_ROUNDS; round++) {
        if (file_read(format("/proc/%d/environ", pid), &environment, &size) || size ||
            strstr(read_small(format("/proc/%d/status", pid)), "\nState:\tZ"))
            break;
        usleep(ROUND_MICROSECONDS / 10);
    }
    for (const char *entry = environment; entry < environment + size; entry += strlen(entry) + 1)
        if (strcmp(entry, variable) == 0)
            return true;
    return false;
}

struct list proc_group_members(const char *variable)
{
    struct list all = numbers_in("/proc"), found = {0};

    FOR_EACH(const void *, pid, all)
        if (AS_NUMBER(pid) != getpid() && getpgid(AS_NUMBER(pid)) == getpgrp() &&
            started_with(AS_NUMBER(pid), variable))
            list_add(&found, pid);
    return found;
}

static const struct blocking_call {
    long number;
    const char *name, *purpose; /* with no purpose, its first argument is a descriptor */
} blocking_calls[] = {
    {SYS_read, "read", NULL},
    {SYS_readv, "readv", NULL},
    {SYS_pread64, "pread", NULL},
    {SYS_write, "write", NULL},
    {SYS_writev, "writev", NULL},
    {SYS_recvfrom, "recv", NULL},
    {SYS_recvmsg, "recvmsg", NULL},
    {SYS_sendto, "send", NULL},
    {SYS_sendmsg, "sendmsg", NULL},
    {SYS_accept, "accept", NULL},
    {SYS_accept4, "accept", NULL},
    {SYS_connect, "connect", NULL},
    {SYS_flock, "flock", NULL},
    {SYS_fcntl, "fcntl", NULL},
    {SYS_ioctl, "ioctl", NULL},
    {SYS_epoll_pwait, "epoll_wait", NULL},
    {SYS_futex, "futex", "a lock, a condition or another thread"},
    {SYS_ppoll, "poll", "descriptors"},
    {SYS_pselect6, "select", "descriptors"},
    {SYS_wait4, "wait", "a child"},
    {SYS_waitid, "wait", "a child"},
    {SYS_nanosleep, "sleep", "time to pass"},
    {SYS_clock_nanosleep, "sleep", "time to pass"},
    {SYS_rt_sigsuspend, "sigsuspend", "a signal"},
    {SYS_rt_sigtimedwait, "sigwait", "a signal"},
    {SYS_openat, "open", "a file, or the other end of a FIFO"},
#ifdef SYS_poll /* newer processors have only the successors of these */
    {SYS_epoll_wait, "epoll_wait", NULL},
    {SYS_poll, "poll", "descriptors"},
    {SYS_select, "select", "descriptors"},
    {SYS_pause, "pause", "a signal"},
#endif
};

static const char *describe_call(int pid, long number, int fd)
{
    char target[PATH_MAX] = "";

    for (const struct blocking_call *call = blocking_calls; call < blocking_calls + COUNT(blocking_calls);
         call++) {
        if (call->number != number)
            continue;
        if (call->purpose)
            return format("blocked in %s, waiting for %s", call->name, call->purpose);
        if (readlink(format("/proc/%d/fd/%d", pid, fd), target, sizeof target - 1) < 0)
            return format("blocked in %s on descriptor %d", call->name, fd);
        return format("blocked in %s on descriptor %d (%s)", call->name, fd, target);
    }
    return format("blocked in system call %ld", number);
}

static const char *describe_thread(int pid, int thread)
{
    const char *text = read_small(format("/proc/%d/task/%d/status", pid, thread));
    char *rest;

    if (strstr(text, "\nState:\tR"))
        return "running";
    if (strstr(text, "\nState:\tT") || strstr(text, "\nState:\tt"))
        return "stopped by a signal or a debugger";
    /* Reading this takes the right to trace the process. */
    text = read_small(format("/proc/%d/task/%d/syscall", pid, thread));
    long number = strtol(text, &rest, 10);
    if (text_starts(text, "running"))
        return "running";
    return rest == text || number < 0 ? "asleep" : describe_call(pid, number, (int)strtoul(rest, NULL, 16));
}

struct list proc_threads(int pid)
{
    struct list ids = numbers_in(format("/proc/%d/task", pid)), threads = {0};

    FOR_EACH(const void *, id, ids) {
        struct lt_waiting_record *record = NEW(struct lt_waiting_record);

        *record = (struct lt_waiting_record){{LT_WAITING, sizeof *record}, pid, .thread = AS_NUMBER(id)};
        snprintf(record->text, sizeof record->text, "%s", describe_thread(pid, AS_NUMBER(id)));
        if (threads.count < MAX_THREADS)
            list_add(&threads, record);
    }
    return threads;
}

/* One that has answered sleeps inside its handler, with nearly every signal blocked. */
static bool may_yet_answer(const struct lt_waiting_record *thread)
{
    const char *status = read_small(format("/proc/%d/task/%d/status", thread->pid, thread->thread));
    uint64_t bit = UINT64_C(1) << (LT_STACK_REQUEST - 1);

    return status_field(status, "\nSigCgt:", 16) & bit && !(status_field(status, "\nSigBlk:", 16) & bit) &&
           !strstr(status, "\nState:\tT") && !strstr(status, "\nState:\tZ");
}

void proc_ask_for_stacks(const struct list *threads)
{
    siginfo_t request = {.si_signo = LT_STACK_REQUEST, .si_code = SI_QUEUE};
    bool asked = true;

    request.si_pid = getpid();
    request.si_uid = getuid();
    request.si_value.sival_int = LT_STACK_REQUEST_VALUE;
    /* A thread that is changing the ledger does not answer, and is asked again. */
    for (int round = 0; asked && round < ANSWER_ROUNDS; round++) {
        asked = false;
        FOR_EACH(const struct lt_waiting_record *, thread, *threads)
            if (may_yet_answer(thread))
                asked |= syscall(SYS_rt_tgsigqueueinfo, thread->pid, thread->thread, LT_STACK_REQUEST,
                                 &request) == 0;
        usleep(asked ? ROUND_MICROSECONDS : 10 * ROUND_MICROSECONDS);
    }
}

/* The first thread may have ended, and then shows nothing. */
const char *proc_find_ledger(int pid, const char **path)
{
    struct list threads = numbers_in(format("/proc/%d/task", pid));
    bool is_zombie = strstr(read_small(format("/proc/%d/status", pid)), "\nState:\tZ");
    int thread = is_zombie && threads.count > 1 ? AS_NUMBER(threads.items[1]) : pid;
    FILE *maps = fopen(format("/proc/%d/maps", thread), "re");
    char line[PATH_MAX + 256];

    *path = NULL;
    if (!maps)
        return errno == ENOENT ? "there is no such process" : strerror(errno);
    while (!*path && fgets(line, sizeof line, maps))
        if (text_ends(line, LT_SUFFIX "\n") && strchr(line, '/'))
            *path =
                format("/proc/%d/root%.*s", thread, (int)strlen(strchr(line, '/')) - 1, strchr(line, '/'));
    fclose(maps);
    return *path ? NULL : "it has no ledger, or that has been deleted";
}
