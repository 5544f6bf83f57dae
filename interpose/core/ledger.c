#include "core/ledger.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "core/index.h"
#include "core/options.h"
#include "core/text.h"
#include "os/libc.h"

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
static struct lt_header unmapped_header;
static _Alignas(8) char scratch[sizeof(struct lt_record) + LT_MAX_STRING + 1];

uint64_t lt_ledger_counts[LT_RECORD_TYPES];
struct lt_header *lt_ledger = &unmapped_header;

/* Going past the limit would raise SIGXFSZ in the program. */
static bool size_allowed(uint64_t size)
{
    struct rlimit limit;

    return syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) != 0 || size <= limit.rlim_cur;
}

/* A store to a hole raises SIGBUS when the disk is full, so the space is claimed first. */
static int reserve(int fd, uint64_t offset, uint64_t size)
{
    static char zeros[4096];

    if (!size_allowed(offset + size))
        return EFBIG;
    while (syscall(SYS_fallocate, fd, 0, offset, size) != 0) {
        if (errno == EINTR)
            continue;
        if (errno != EOPNOTSUPP && errno != ENOSYS)
            return errno;
        for (uint64_t at = offset; at < offset + size; at += sizeof zeros)
            if (syscall(SYS_pwrite64, fd, zeros, sizeof zeros, at) != sizeof zeros)
                return ENOSPC;
        break;
    }
    return 0;
}

static bool same_file(int fd)
{
    struct stat status;

    return lt_fstat(fd, &status) && status.st_ino == identity.st_ino && status.st_dev == identity.st_dev;
}

static int add_chunk(int fd, void *wanted)
{
    struct chunk *chunk = wanted;
    int error = same_file(fd) ? reserve(fd, chunk->offset, chunk->size) : ESTALE;

    if (error)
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

    syscall(SYS_fchmod, fd, 0600);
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
    return syscall(SYS_pwrite64, fd, header, sizeof *lt_ledger, 0) == sizeof *lt_ledger ? 0 : ENOSPC;
}

static void make_directories(char *directory)
{
    for (char *slash = directory; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        syscall(SYS_mkdirat, AT_FDCWD, directory, 0777);
        *slash = '/';
    }
}

static int write_trouble(int fd, void *error)
{
    const int32_t fields[] = {LT_TROUBLE_NO_DUMP, *(const int *)error};

    return syscall(SYS_pwrite64, fd, fields, sizeof fields, offsetof(struct lt_header, trouble)) < 0;
}

/* Without a word from us, this process would pass for one that was merely not watched. An empty dump needs no
 * room, and the launcher's is there even if the directory has become read-only. */
static void own_up(const char *draft, int error)
{
    struct lt_text text;

    if (syscall(SYS_renameat, AT_FDCWD, draft, AT_FDCWD, path) == 0 || !size_allowed(sizeof *lt_ledger))
        return;
    text = lt_text_in(path, sizeof path);
    lt_text_add(&text, lt_options.directory);
    lt_text_add(&text, "/");
    lt_text_add(&text, lt_options.prefix);
    lt_text_add(&text, "-run" LT_SUFFIX);
    lt_with_file(path, O_WRONLY | O_NONBLOCK, write_trouble, &error);
}

/* The file gets its name only once it has a header, so a reader never finds half of one. */
static bool create_file(struct lt_header *header)
{
    static char draft[PATH_MAX];
    struct lt_text text = lt_text_in(path, sizeof path);
    int flags = O_RDWR | O_CREAT | O_EXCL, error;

    lt_text_add(&text, lt_options.directory);
    lt_text_add(&text, "/");
    lt_text_add(&text, lt_options.prefix);
    lt_text_number(&text, "-", (uint64_t)header->pid);
    lt_text_hex(&text, "-", lt_random() >> 16, 12);
    lt_text_add(&text, LT_SUFFIX);
    text = lt_text_in(draft, sizeof draft);
    lt_text_add(&text, path);
    lt_text_add(&text, ".new");

    if ((error = lt_with_file(draft, flags, set_up_file, header)) == ENOENT) {
        make_directories(draft);
        error = lt_with_file(draft, flags, set_up_file, header);
    }
    if (!error && syscall(SYS_renameat, AT_FDCWD, draft, AT_FDCWD, path) == 0)
        return chunk_count > 0;
    own_up(draft, error ? error : errno);
    return false;
}

bool lt_ledger_create(uint32_t flags, int32_t parent_pid)
{
    struct lt_text host;
    struct utsname system;
    struct timespec now;

    for (; chunk_count > 0; chunk_count--)
        lt_unmap(chunks[chunk_count - 1].memory, chunks[chunk_count - 1].size);
    lt_index_abandon(&strings);
    lt_index_abandon(&constants);

    LT_LIBC(clock_gettime)(CLOCK_REALTIME, &now);
    lt_ledger = &unmapped_header;
    *lt_ledger = (struct lt_header){
        .version = LT_FORMAT_VERSION,
        .size = sizeof *lt_ledger,
        .used = sizeof *lt_ledger,
        .run = lt_options.run,
        .started = lt_now(),
        .wall_clock = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
        .kinds = lt_options.kinds,
        .pid = (int32_t)syscall(SYS_getpid),
        .parent_pid = parent_pid,
        .flags = flags,
    };
    memcpy(lt_ledger->magic, LT_MAGIC, sizeof lt_ledger->magic);
    host = lt_text_in(lt_ledger->host, sizeof lt_ledger->host);
    if (syscall(SYS_uname, &system) == 0)
        lt_text_add(&host, system.nodename);
    return create_file(lt_ledger);
}

void lt_ledger_disown(void)
{
    for (size_t i = 0; i < chunk_count; i++)
        syscall(SYS_mmap, chunks[i].memory, chunks[i].size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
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

void lt_ledger_trouble(enum lt_trouble trouble, int error, const char *text)
{
    struct lt_text message;

    if (lt_ledger->trouble || lt_ledger->checksum)
        return;
    message = lt_text_in(lt_ledger->trouble_text, sizeof lt_ledger->trouble_text);
    lt_text_path(&message, text ? text : "");
    lt_ledger->trouble_errno = error;
    __atomic_store_n(&lt_ledger->trouble, trouble, __ATOMIC_RELEASE);
}

void lt_ledger_give_up(enum lt_trouble trouble, int error, const char *text)
{
    lt_ledger_trouble(trouble, error, text);
    *lt_recording = false;
}

const void *lt_ledger_at(lt_ref ref)
{
    uint64_t offset = (uint64_t)ref * 8;

    for (const struct chunk *chunk = chunks; ref && chunk < chunks + chunk_count; chunk++)
        if (offset - chunk->offset < chunk->size)
            return chunk->memory + (offset - chunk->offset);
    return NULL;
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
    return same_file(fd) && syscall(SYS_ftruncate, fd, lt_ledger->used) == 0 ? 0 : EIO;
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
