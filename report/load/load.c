#include "load/load.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "load/pack.h"
#include "load/parse.h"

enum {
    MAX_DEPTH = 16
};

struct loader {
    struct list dumps;
    struct map seen;
    size_t files;
    const char *prefix;
    struct result *result;
};

static const char *read_exactly(int fd, char *bytes, size_t size, size_t offset)
{
    while (offset < size) {
        ssize_t got = pread(fd, bytes + offset, size - offset, (off_t)offset);

        if (got <= 0)
            return got ? strerror(errno) : "it shrank while it was being read";
        offset += (size_t)got;
    }
    return NULL;
}

static const char *read_dump(int fd, struct dump *dump, bool *too_new)
{
    struct lt_header header = {0};
    struct stat status;
    const char *error;

    /* The size is taken second, since a live ledger grows before its header says so. */
    if (pread(fd, &header, sizeof header, 0) < 0 || fstat(fd, &status) != 0)
        return strerror(errno);
    if ((error = dump_check_header(&header, (uint64_t)status.st_size, too_new)))
        return error;
    char *bytes = memcpy(memory_allocate(header.used), &header, sizeof header);
    error = read_exactly(fd, bytes, header.used, sizeof header);
    return error ? error : dump_parse(dump, bytes, too_new);
}

/* The same dump may be named twice, or have been copied. */
static bool is_new(struct loader *loader, const struct lt_header *header)
{
    const uint64_t key[] = {header->run, header->started, header->wall_clock, (uint64_t)header->pid,
                            header->flags};

    return MAP_ADD(&loader->seen, key);
}

static bool is_pack(int fd)
{
    char magic[sizeof PACK_MAGIC - 1];

    return pread(fd, magic, sizeof magic, 0) == sizeof magic && memcmp(magic, PACK_MAGIC, sizeof magic) == 0;
}

static const char *read_pack(struct loader *loader, int fd, const char *path, size_t size, struct list *dumps,
                             bool *too_new)
{
    if (size > MAX_PACK)
        return "it is larger than the limit of 2 GB";
    char *bytes = memory_allocate(size);
    const char *error = read_exactly(fd, bytes, size, 0);
    return error ? error : pack_parse(path, bytes, size, dumps, loader->result, too_new);
}

static void load_file(struct loader *loader, const char *path, const struct stat *status)
{
    int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    const char *error = fd >= 0                    ? NULL
                        : S_ISREG(status->st_mode) ? strerror(errno)
                                                   : "it is not a regular file";
    bool packed = fd >= 0 && is_pack(fd), too_new = false;
    struct dump *dump = NEW(struct dump);
    struct list dumps = {0};

    dump->path = path;
    if (packed)
        error = read_pack(loader, fd, path, (size_t)status->st_size, &dumps, &too_new);
    else if (fd >= 0 && !(error = read_dump(fd, dump, &too_new)))
        list_add(&dumps, dump);
    if (fd >= 0)
        close(fd);
    loader->files++;
    if (error)
        remark_add(&loader->result->unjudged,
                   format("cannot read the %s %s: %s", packed ? "pack" : "dump", path, error),
                   too_new ? "Use the leaktrail that recorded it, or a newer one."
                   : fd < 0
                       ? "Name a dump, a directory of dumps or a pack, and run as the user who recorded them."
                   : !status->st_size
                       ? "Give the dump directory room, check `ulimit -f`, and record the run again."
                       : "Record the run again into an empty directory, or copy the whole file again.");
    FOR_EACH(struct dump *, found, dumps)
        if (is_new(loader, found->header))
            list_add(&loader->dumps, found);
}

static void cannot_open(struct loader *loader, const char *path)
{
    remark_add(&loader->result->unjudged, format("cannot open %s: %s", path, strerror(errno)),
               "Name the directory given to `leaktrail run -o` or LEAKTRAIL_DIR, or a dump in it.");
}

/* Subdirectories are read too: CI systems unpack each job's artifact into one. */
static void load_directory(struct loader *loader, const char *path, int depth)
{
    struct list names = {0};

    if (!directory_list(path, loader->prefix, &names))
        cannot_open(loader, path);
    FOR_EACH(const char *, entry, names) {
        const char *name = format("%s%s%s", path, text_ends(path, "/") ? "" : "/", entry);
        struct stat status;

        progress_show("reading files", entry_at, names.count);
        if (!text_ends(name, LT_SUFFIX) && !text_ends(name, PACK_SUFFIX)) {
            if (depth < MAX_DEPTH && lstat(name, &status) == 0 && S_ISDIR(status.st_mode))
                load_directory(loader, name, depth + 1);
        } else if (stat(name, &status) == 0) {
            load_file(loader, name, &status);
        } else {
            cannot_open(loader, name);
        }
    }
}

/* A forked child records the descriptors that it passes on, and their stacks are in an ancestor's dump. One
 * whose opener's dump is missing is left out. */
static void link_passed_fds(struct list dumps)
{
    struct map by_image = {0};

    FOR_EACH(struct dump *, dump, dumps) {
        const uint64_t image[] = {dump->header->run, dump->header->started, (uint64_t)dump->header->pid};

        if (!(dump->header->flags & LT_LAUNCHER))
            *MAP_PLACE(&by_image, image) = dump;
    }
    FOR_EACH(struct dump *, dump, dumps) {
        FOR_EACH(const struct lt_passed_fd_record *, record, dump->records[LT_PASSED_FD]) {
            const uint64_t image[] = {dump->header->run, record->opener_started,
                                      (uint64_t)record->opener_pid};
            struct dump *opener = MAP_GET(&by_image, image);

            if (record->program && !(dump->header->flags & LT_LAUNCHER) && opener &&
                dump_has_opening(opener, &record->opening))
                list_add(&opener->passed_fds, COPY((struct passed_fd){record, dump}));
        }
    }
}

struct list dumps_load(const struct list *paths, const char *prefix, struct result *result)
{
    struct loader loader = {.prefix = prefix ? prefix : "", .result = result};

    FOR_EACH(const char *, path, *paths) {
        size_t before = loader.files + result->unjudged.count;
        struct stat status;

        if (stat(path, &status) != 0)
            cannot_open(&loader, path);
        else if (S_ISDIR(status.st_mode))
            load_directory(&loader, path, 0);
        else
            load_file(&loader, path, &status);
        if (loader.files + result->unjudged.count == before)
            remark_add(
                &result->unjudged, format("there are no dumps in %s", path),
                "Record with `leaktrail run -o DIR -- COMMAND`. With LD_PRELOAD, check that LEAKTRAIL_DIR "
                "is set and writable, and that the command is neither static nor setuid.");
    }
    link_passed_fds(dumps_by_start(&loader.dumps));
    progress_clear();
    return loader.dumps;
}
