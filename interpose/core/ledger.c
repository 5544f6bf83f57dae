#include "core/ledger.h"

#include <fcntl.h>

#include "core/index.h"
#include "core/options.h"
#include "core/text.h"

enum {
    FIRST_CHUNK = 16 * 1024,
    LARGEST_CHUNK = 16 * 1024 * 1024,
    MAX_CHUNKS = 16 + LT_MAX_LEDGER / LARGEST_CHUNK,
};

static struct chunk {
    char *memory;
    uint64_t offset, size;
} chunks[MAX_CHUNKS];
static size_t chunk_count;

static char path[PATH_MAX];
static struct stat identity;
static struct lt_index strings, constants;
static _Alignas(8) char scratch[sizeof(struct lt_file_record) + LT_MAX_STRING + 1];

uint64_t lt_ledger_counts[LT_RECORD_TYPES];

/* Going past the limit would raise SIGXFSZ in the program. */
static bool size_allowed(uint64_t size)
{
    return size <= lt_limit(RLIMIT_FSIZE, RLIM_INFINITY);
}

static bool same_file(int fd)
{
    struct stat status;

    return lt_fstat(fd, &status) && status.st_ino == identity.st_ino && status.st_dev == identity.st_dev;
}

/* A store to a hole raises SIGBUS when the disk is full, so the space is claimed first. */
static int add_chunk(int fd, void *wanted)
{
    struct chunk *chunk = wanted;
    int error;

    if (!same_file(fd))
        return ESTALE;
    if ((error =
             size_allowed(chunk->offset + chunk->size) ? lt_allocate(fd, chunk->offset, chunk->size) : EFBIG))
        return error;
    if (!(chunk->memory = lt_map(chunk->size, fd, chunk->offset)))
        return errno;
    chunks[chunk_count++] = *chunk;
    return 0;
}

static int set_up_file(int fd, void *header)
{
    struct chunk first = {.size = lt_round_to_pages(FIRST_CHUNK)}; /* the next must start at a page */
    int error;

    lt_chmod(fd, 0600);
    lt_fstat(fd, &identity);
    if (!(error = add_chunk(fd, &first))) {
        lt_ledger = memcpy(first.memory, header, sizeof *lt_ledger);
        return 0;
    }
    /* A header alone can still tell the command what went wrong. */
    lt_ledger_give_up(error == ENODEV || error == EINVAL ? LT_TROUBLE_UNMAPPABLE : LT_TROUBLE_GROWTH, error,
                      NULL);
    if (!size_allowed(sizeof *lt_ledger))
        return EFBIG;
    return lt_write_at(fd, header, sizeof *lt_ledger, 0) == sizeof *lt_ledger ? 0 : ENOSPC;
}

static int write_trouble(int fd, void *error)
{
    const int32_t fields[] = {LT_TROUBLE_NO_DUMP, *(const int *)error};

    return lt_write_at(fd, fields, sizeof fields, offsetof(struct lt_header, trouble)) < 0;
}

/* A process that leaves no dump would pass for one that was merely not watched. So it leaves an empty file,
 * which needs no room. If even that fails, as in a read-only directory, it writes into the launcher's dump.
 */
static void report_missing_dump(const char *draft, int error)
{
    if (lt_rename(draft, path) || !size_allowed(sizeof *lt_ledger))
        return;
    lt_format(path, sizeof path, "%s/%s-run" LT_SUFFIX, lt_options.directory, lt_options.prefix);
    lt_with_file(path, O_WRONLY | O_NONBLOCK, write_trouble, &error);
}

/* The file gets its name only once it has a header, so a reader never finds half of one. */
static bool create_file(struct lt_header *header)
{
    static char draft[PATH_MAX];
    int flags = O_RDWR | O_CREAT | O_EXCL, error;

    lt_format(path, sizeof path, "%s/%s-%u-%012lx" LT_SUFFIX, lt_options.directory, lt_options.prefix,
              (unsigned)header->pid, lt_random() >> 16);
    lt_format(draft, sizeof draft, "%s.new", path);
    if ((error = lt_with_file(draft, flags, set_up_file, header)) == ENOENT) {
        lt_make_parents(draft);
        error = lt_with_file(draft, flags, set_up_file, header);
    }
    if (!error && lt_rename(draft, path))
        return chunk_count > 0;
    report_missing_dump(draft, error ? error : errno);
    return false;
}

bool lt_ledger_create(uint32_t flags, int32_t parent_pid)
{
    for (; chunk_count > 0; chunk_count--)
        lt_unmap(chunks[chunk_count - 1].memory, chunks[chunk_count - 1].size);
    lt_index_abandon(&strings);
    lt_index_abandon(&constants);

    lt_ledger = &lt_unmapped_header;
    *lt_ledger = (struct lt_header){
        .version = LT_FORMAT_VERSION,
        .size = sizeof *lt_ledger,
        .used = sizeof *lt_ledger,
        .run = lt_options.run,
        .started = lt_now(),
        .wall_clock = lt_wall_clock(),
        .kinds = lt_options.kinds,
        .pid = lt_pid(),
        .parent_pid = parent_pid,
        .flags = flags,
    };
    memcpy(lt_ledger->magic, LT_MAGIC, sizeof lt_ledger->magic);
    lt_host_name(lt_ledger->host, sizeof lt_ledger->host);
    return create_file(lt_ledger);
}

void lt_ledger_disown(void)
{
    for (size_t i = 0; i < chunk_count; i++)
        lt_map_over(chunks[i].memory, chunks[i].size);
    chunk_count = 0;
}

static void publish(struct lt_record *record, enum lt_record_type type, size_t size)
{
    *record = (struct lt_record){type, (uint32_t)size};
    __atomic_store_n(&lt_ledger->used, lt_ledger->used + size, __ATOMIC_RELEASE);
}

static bool grow(void)
{
    const struct chunk *last = &chunks[chunk_count - 1];
    struct chunk next = {.offset = last->offset + last->size};
    int error;

    next.size = next.offset < LARGEST_CHUNK ? next.offset : LARGEST_CHUNK;
    if (next.offset + next.size > LT_MAX_LEDGER) {
        lt_ledger_give_up(LT_TROUBLE_FULL, 0, NULL);
        return false;
    }
    lt_hold_signals();
    if ((error = lt_with_file(path, O_RDWR, add_chunk, &next))) {
        lt_ledger_give_up(LT_TROUBLE_GROWTH, error, NULL);
        return false;
    }
    if (lt_ledger->used < next.offset)
        publish((void *)(last->memory + (lt_ledger->used - last->offset)), LT_PADDING,
                next.offset - lt_ledger->used);
    return true;
}

static void *append(enum lt_record_type type, const void *body, size_t body_size, lt_ref *ref)
{
    size_t size = (sizeof(struct lt_record) + body_size + 7) & ~(size_t)7;
    const struct chunk *last = &chunks[chunk_count ? chunk_count - 1 : 0];
    struct lt_record *record;

    LT_ASSERT_LOCKED();
    *ref = 0;
    if (!*lt_recording || !chunk_count || (lt_ledger->used + size > last->offset + last->size && !grow())) {
        memcpy(scratch + sizeof *record, body, body_size);
        return scratch;
    }
    last = &chunks[chunk_count - 1];
    record = (void *)(last->memory + (lt_ledger->used - last->offset));
    memcpy(record + 1, body, body_size);
    *ref = (lt_ref)(lt_ledger->used / 8);
    publish(record, type, size);
    return record;
}

void *lt_ledger_append(enum lt_record_type type, const void *record, size_t size, lt_ref *ref)
{
    const struct lt_record *head = record;
    lt_ref unwanted;

    lt_ledger_counts[type]++;
    return append(type, head + 1, size - sizeof *head, ref ? ref : &unwanted);
}

lt_ref lt_ledger_append_array(enum lt_record_type type, const void *items, size_t size)
{
    lt_ref ref;

    append(type, items, size, &ref);
    return ref;
}

lt_ref lt_ledger_string(const char *text)
{
    static char cut[LT_MAX_STRING + 1];
    size_t length = strnlen(text, LT_MAX_STRING);
    uint64_t key = lt_hash(0, text, length) | 1;
    lt_ref ref = (lt_ref)lt_index_get(&strings, key);

    if (ref)
        return ref;
    lt_lock();
    if (text[length])
        text = memcpy(cut, text, length);
    ref = lt_ledger_append_array(LT_STRING, text, length + 1);
    lt_index_put(&strings, key, ref);
    lt_unlock();
    return ref;
}

bool lt_ledger_knows(const char *text)
{
    return lt_index_get(&constants, (uintptr_t)text);
}

lt_ref lt_ledger_constant(const char *text)
{
    lt_ref ref = text ? (lt_ref)lt_index_get(&constants, (uintptr_t)text) : 0;

    if (text && !ref) {
        lt_lock();
        ref = lt_ledger_string(text);
        lt_index_put(&constants, (uintptr_t)text, ref);
        lt_unlock();
    }
    return ref;
}

const void *lt_ledger_at(lt_ref ref)
{
    uint64_t offset = (uint64_t)ref * 8;

    for (const struct chunk *chunk = chunks; ref && chunk < chunks + chunk_count; chunk++)
        if (offset - chunk->offset < chunk->size)
            return chunk->memory + (offset - chunk->offset);
    return NULL;
}

const char *lt_ledger_text(lt_ref ref)
{
    const struct lt_string_record *string = lt_ledger_at(ref);

    return string ? string->text : NULL;
}

bool lt_ledger_visit(void (*visit)(const struct lt_record *, void *), void *context)
{
    uint64_t at = sizeof *lt_ledger;

    for (const struct chunk *chunk = chunks; chunk < chunks + chunk_count; chunk++) {
        while (at < lt_ledger->used && at < chunk->offset + chunk->size) {
            const struct lt_record *record = (void *)(chunk->memory + (at - chunk->offset));

            if (record->size < sizeof *record || at + record->size > chunk->offset + chunk->size ||
                (record->type == LT_HEAP_TOTAL && record->size != sizeof(struct lt_heap_total_record)) ||
                (record->type == LT_HANDLE && record->size != sizeof(struct lt_handle_record)))
                return false;
            visit(record, context);
            at += record->size;
        }
    }
    return true;
}

static void add_to_sum(const struct lt_record *record, void *sum)
{
    *(uint64_t *)sum = lt_checksum_record(*(uint64_t *)sum, record);
}

/* After a wild write by the program, any sum will do: the command rejects the file. */
static uint64_t checksum(void)
{
    uint64_t sum = lt_checksum_header(lt_ledger);

    lt_ledger_visit(add_to_sum, &sum);
    return sum | 1;
}

static int trim(int fd, void *unused)
{
    (void)unused;
    return same_file(fd) && lt_truncate(fd, lt_ledger->used) ? 0 : EIO;
}

void lt_ledger_seal(enum lt_end end, int status, bool quiet)
{
    *lt_recording = false;
    lt_ledger->ended = lt_now();
    lt_ledger->status = status;
    __atomic_store_n(&lt_ledger->end, end, __ATOMIC_RELEASE);
    if (!quiet)
        return;
    __atomic_store_n(&lt_ledger->checksum, checksum(), __ATOMIC_RELEASE);
    if (chunk_count > 2)
        lt_with_file(path, O_RDWR, trim, NULL);
}
