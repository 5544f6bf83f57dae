#include "system/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "load/trouble.h"

void journal_begin(struct journal *journal, const char *name, const struct lt_job *job)
{
    struct lt_header *header = &journal->header;
    const char *program = path_of_program(name);
    struct stat pid_namespace;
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
    journal->id = job->id ? format("%016" PRIx64 ".%016" PRIx64, job->id, header->run | 1)
                          : format("%016" PRIx64, header->run);
    if (job->id)
        header->run = job->id;
    journal->place =
        (struct lt_location_record){{LT_LOCATION, sizeof journal->place},
                                    stat("/proc/self/ns/pid", &pid_namespace) == 0 ? pid_namespace.st_ino : 0,
                                    job->id,
                                    job->rank,
                                    job->size};
    if (uname(&system) == 0)
        snprintf(header->host, sizeof header->host, "%s", system.nodename);
    journal->spawn = (struct lt_spawn_record){{LT_SPAWN, sizeof journal->spawn},
                                              header->started,
                                              LT_SPAWN_PROGRAM,
                                              .program = offsetof(struct journal, program) / 8};
}

bool journal_is_foreign(const struct journal *journal, const char *path)
{
    struct {
        struct lt_header header;
        struct lt_location_record place; /* a process's first record */
    } start;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool known =
        fd >= 0 && read(fd, &start, sizeof start) == sizeof start && start.place.head.type == LT_LOCATION;

    if (fd >= 0)
        close(fd);
    if (known && start.place.pid_namespace && journal->place.pid_namespace &&
        start.place.pid_namespace != journal->place.pid_namespace)
        return true;
    return known && strncmp(start.header.host, journal->header.host, sizeof start.header.host) != 0;
}

/* Past the file size limit, a write would kill us with SIGXFSZ. */
bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    struct rlimit limit;

    errno = EFBIG;
    return (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= offset + size) &&
           pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool journal_write(int fd, struct journal *journal)
{
    size_t size = offsetof(struct journal, program) + journal->program.size, written = 0;
    struct lt_header *header = &journal->header, old;

    /* A process that could not create its own ledger has said so in ours. */
    if (pread(fd, &old, sizeof old, 0) == sizeof old && old.trouble == LT_TROUBLE_NO_DUMP)
        trouble_note(header, old.trouble, old.trouble_errno, "");
    header->used = size;
    FOR_EACH(const struct lt_record *, record, journal->threads) {
        if (!file_write_at(fd, record, record->size, header->used))
            break;
        header->used += record->size;
        written++;
    }
    uint64_t sum = lt_checksum_record(lt_checksum_header(header), &journal->spawn.head);
    sum = lt_checksum_record(lt_checksum_record(sum, &journal->place.head), &journal->program);
    for (size_t i = 0; i < written; i++)
        sum = lt_checksum_record(sum, journal->threads.items[i]);
    header->checksum = sum | 1;
    return file_write_at(fd, journal, size, 0);
}
