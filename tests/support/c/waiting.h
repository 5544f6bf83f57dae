/* Waits for what has no call of its own to wait with. The harness's time limit ends a wait that is in vain.
 */
#ifndef WAITING_H
#define WAITING_H

#include "support.h"

static inline void pause_briefly(void)
{
    usleep(500);
}

static inline void until_threads(unsigned count)
{
    for (struct stat status; ok(stat("/proc/self/task", &status)), status.st_nlink != 2 + count;)
        pause_briefly();
}

/* Reads the start of one of a thread's files in /proc. It takes none of stdio's locks. */
static inline const char *task_file(pid_t thread, const char *name, char text[static 256])
{
    int fd;

    snprintf(text, 256, "/proc/%d/task/%d/%s", thread, thread, name);
    fd = ok(open(text, O_RDONLY));
    text[ok(read(fd, text, 255))] = '\0';
    close(fd);
    return text;
}

/* `thread` is where the thread stores its own id, and `call` is a number such as SYS_read. */
static inline void until_blocked_in(const _Atomic pid_t *thread, long call)
{
    char text[256], wanted[32];

    snprintf(wanted, sizeof wanted, "%ld ", call);
    while (!*thread || strncmp(task_file(*thread, "syscall", text), wanted, strlen(wanted)) != 0)
        pause_briefly();
}

/* The first thread stays as a zombie while others run. */
static inline void until_first_thread_has_ended(void)
{
    char text[256];

    while (!strstr(task_file(getpid(), "stat", text), ") Z "))
        pause_briefly();
}

static inline void until_gone(pid_t process)
{
    while (kill(process, 0) == 0)
        pause_briefly();
}

#endif
