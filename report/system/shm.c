#include "system/shm.h"

#include <unistd.h>

#include "base/clock.h"
#include "interpose/format/ipc.h"
#include "load/dump.h"
#include "system/journal.h"

enum {
    ROUNDS = 50,
    ROUND_MICROSECONDS = 20000
};

static struct dump *own_journal(const struct list *dumps)
{
    FOR_EACH(struct dump *, dump, *dumps)
        if (dump->header->flags & LT_LAUNCHER && dump->header->pid == getpid())
            return dump;
    return NULL;
}

/* Watched descendants have been waited for. One that left no dump has not, and nor has another rank. */
static bool others_may_be_at_work(const struct list *dumps, const struct dump *journal)
{
    size_t starts = 0;

    FOR_EACH(const struct dump *, dump, *dumps)
        FOR_EACH(const struct lt_spawn_record *, spawn, dump->records[LT_SPAWN])
            starts += spawn->type != LT_SPAWN_NONE;
    return starts >= dumps->count || dump_place(journal)->rank != LT_NO_RANK;
}

/* Adds a removal for each that has gone, and returns the rest. */
static struct list still_there(const struct list *objects, struct list *removals)
{
    struct list rest = {0};
    uint64_t bytes;

    FOR_EACH(const struct lt_record *, object, *objects) {
        const char *path =
            object->type == LT_FILE_PATH ? ((const struct lt_file_record *)object)->path : NULL;
        const struct lt_ipc_name *name = path ? NULL : &((const struct lt_ipc_record *)object)->name;

        if (path ? lt_file_is_gone(syscall, path, &bytes) : lt_ipc_is_gone(syscall, name, &bytes))
            list_add(removals, COPY((struct lt_removal_record){{LT_REMOVAL, sizeof(struct lt_removal_record)},
                                                               path ? lt_file_key(path) : lt_ipc_key(name),
                                                               {.time = nanoseconds(CLOCK_MONOTONIC)}}));
        else
            list_add(&rest, object);
    }
    return rest;
}

/* The header goes last, so a failure leaves the file as it was. */
static void append(const struct dump *journal, const struct list *removals)
{
    struct lt_header header = *journal->header;
    int fd = open(journal->path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0;

    FOR_EACH(const struct lt_record *, record, *removals) {
        written = written && file_write_at(fd, record, record->size, header.used);
        header.used += record->size;
    }
    uint64_t sum = dump_sum_records(lt_checksum_header(&header), journal->header);
    FOR_EACH(const struct lt_record *, record, *removals)
        sum = lt_checksum_record(sum, record);
    header.checksum = sum | 1;
    if (written)
        file_write_at(fd, &header, sizeof header, 0);
    if (fd >= 0)
        close(fd);
}

void shm_note_removed(const struct list *dumps)
{
    struct dump *journal = own_journal(dumps);
    struct list objects = {0}, removals = {0};

    FOR_EACH(const struct dump *, dump, *dumps) {
        if (!journal || strcmp(dump->header->host, journal->header->host) != 0)
            continue;
        FOR_EACH(const struct lt_ipc_record *, object, dump->records[LT_IPC])
            if (object->serial)
                list_add(&objects, object);
        FOR_EACH(const struct lt_file_record *, file, dump->records[LT_FILE_PATH])
            if (file->serial)
                list_add(&objects, file);
    }
    if (!objects.count)
        return;
    int rounds = others_may_be_at_work(dumps, journal) ? ROUNDS : 0;
    while ((objects = still_there(&objects, &removals)).count && rounds-- > 0)
        usleep(ROUND_MICROSECONDS);
    if (removals.count)
        append(journal, &removals);
    list_add_all(&journal->records[LT_REMOVAL], &removals);
}
