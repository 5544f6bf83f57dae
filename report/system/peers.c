/* Each rank holds shared locks on the file, which the kernel drops if it dies, and sets a byte of its own. */
#include "system/peers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "system/journal.h"

/* The offsets of the bytes that are locked. */
enum stage {
    JUDGING = 0,
    IN_COMMAND = 1,
};

enum {
    MOMENT_SECONDS = 3,
    POLL_MICROSECONDS = 50000,
};

static bool set_lock(int fd, enum stage stage, short type)
{
    return fcntl(fd, F_SETLK, &(struct flock){type, SEEK_SET, .l_start = stage, .l_len = 1}) == 0;
}

static bool is_locked(int fd, enum stage stage)
{
    struct flock lock = {F_WRLCK, SEEK_SET, .l_start = stage, .l_len = 1};

    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

struct peers peers_join(const struct lt_job *job, const char *directory)
{
    struct peers peers = {.fd = -1, .expected = !directory && job->local_size ? job->local_size : job->size};
    struct stat status;
    int fd;

    if (!job->id || (directory && directory_make(directory)))
        return peers;
    peers.path =
        format("%s/.leaktrail-ranks-%016" PRIx64, directory ? directory : directory_temporary(), job->id);
    if ((fd = open(peers.path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)) < 0)
        return peers;
    /* In /tmp, someone else may have put it there. */
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
        status.st_uid == geteuid() && set_lock(fd, IN_COMMAND, F_RDLCK) &&
        file_write_at(fd, "+", 1, (uint64_t)job->rank))
        peers.fd = fd;
    else
        close(fd);
    return peers;
}

void peers_command_ended(const struct peers *peers)
{
    if (peers->fd >= 0 && set_lock(peers->fd, JUDGING, F_RDLCK))
        set_lock(peers->fd, IN_COMMAND, F_UNLCK);
}

static bool all_have_come(const struct peers *peers)
{
    char bytes[4096];
    int count = 0;
    ssize_t got;

    for (off_t at = 0; at <= LT_MAX_RANKS && (got = pread(peers->fd, bytes, sizeof bytes, at)) > 0; at += got)
        for (ssize_t i = 0; i < got; i++)
            count += bytes[i] != 0;
    return count >= peers->expected;
}

bool peers_leave(const struct peers *peers, double seconds, bool command_failed)
{
    uint64_t began = nanoseconds(CLOCK_MONOTONIC);
    bool all_came, running, judging;

    if (peers->fd < 0)
        return true;
    set_lock(peers->fd, JUDGING, F_UNLCK);
    /* Ranks that have not come may be on hosts that do not share the file, or not be under leaktrail at all.
     */
    for (;; usleep(POLL_MICROSECONDS)) {
        double waited = (double)(nanoseconds(CLOCK_MONOTONIC) - began) / 1e9;
        bool is_early = waited < MOMENT_SECONDS;

        all_came = all_have_come(peers);
        running = is_locked(peers->fd, IN_COMMAND);
        judging = is_locked(peers->fd, JUDGING);
        if (waited >= seconds ||
            !(judging || (running && (is_early || !command_failed)) || (!all_came && is_early)))
            break;
    }
    if (seconds || (all_came && !running && !judging))
        unlink(peers->path);
    close(peers->fd);
    return !running && !judging;
}
