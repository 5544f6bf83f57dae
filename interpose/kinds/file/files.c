#include "kinds/file/files.h"

#include "core/ledger.h"
#include "core/options.h"
#include "core/pool.h"
#include "format/ipc.h"
#include "format/known.h"
#include "kinds/shm/shm.h"
#include "record/handle.h"
#include "record/limits.h"
#include "stack/context.h"

enum {
    FEW = 64,
    MAKER_DEPTH = 4, /* Python frames */
    PATH_STEP = 256, /* records have room for a multiple of this, so that they can be used again */
};

struct file {
    struct lt_handle handle; /* first, so that a scope's list leads here */
    uint64_t key;
    struct lt_file_record *record;
    size_t room;
    struct file *next; /* among the spare ones */
    UT_hash_handle hh;
};

static struct file *files, *spare;
static size_t count_after_looking;

static bool enter(void)
{
    return lt_kind_in(&lt_options.kinds, LT_FILE) && lt_enter();
}

static bool has_trait(enum lt_known_subject subject, lt_ref name)
{
    const char *text = lt_ledger_text(name);

    return text && lt_known(subject, text, LT_IS_FILE_MAKER);
}

static bool is_called_by_python_maker(void)
{
    const struct lt_stack_record *stack = lt_stack_record_at(lt_python_is_loaded() ? lt_stack_merged() : 0);

    for (size_t i = 0, depth = 0; stack && i < lt_frame_count(stack) && depth < MAKER_DEPTH; i++) {
        if (LT_FRAME_TAG(lt_frame_at(stack, i)) != LT_FRAME_PYTHON)
            continue;
        const struct lt_python_frame_record *frame =
            lt_ledger_at((lt_ref)LT_FRAME_VALUE(lt_frame_at(stack, i)));
        if (frame && has_trait(LT_BY_PYTHON_FUNCTION, frame->function) &&
            has_trait(LT_BY_PYTHON_FILE, frame->file))
            return true;
        depth++;
    }
    return false;
}

/* Only what lies directly in /dev/shm counts. A build tree may be further down. */
bool lt_file_would_count(int directory, const char *path, bool is_exclusive)
{
    if (!enter())
        return false;
    bool counts = (is_exclusive && is_called_by_python_maker()) ||
                  (lt_readable((uintptr_t)path) && lt_is_in_shm_directory(directory, path) &&
                   !lt_file_identity(lt_ipc_kernel, directory, path));
    lt_leave();
    return counts;
}

static void release(struct file *file)
{
    __atomic_store_n(&file->record->serial, 0, __ATOMIC_RELEASE);
    lt_handle_release(&file->handle, NULL);
    HASH_DEL(files, file);
    LL_PREPEND(spare, file);
}

static void release_if_gone(struct file *file)
{
    if (lt_file_is_gone(lt_ipc_kernel, file->record->path, &file->handle.record->bytes))
        release(file);
}

static void look_at_all(void)
{
    struct file *file, *next;

    HASH_ITER(hh, files, file, next)
        release_if_gone(file);
    count_after_looking = HASH_COUNT(files);
}

static void look_at_own(const struct lt_scope *scope)
{
    struct lt_handle *handle, *next;

    DL_FOREACH_SAFE(files ? scope->handles : NULL, handle, next)
        if (handle->record->kind == LT_FILE)
            release_if_gone((struct file *)handle);
}

static struct file *unused_file(size_t length)
{
    static const uint64_t blank[(sizeof(struct lt_file_record) + PATH_MAX) / sizeof(uint64_t)];
    size_t room = (length / PATH_STEP + 1) * PATH_STEP;
    struct file *file;

    LL_SEARCH_SCALAR(spare, file, room, room);
    if (file) {
        LL_DELETE(spare, file);
    } else if ((file = lt_alloc(sizeof *file))) {
        file->room = room;
        file->record = lt_ledger_append(LT_FILE_PATH, blank, sizeof *file->record + room, NULL);
    }
    return file;
}

/* Runs inside the guard. The kernel's name for the descriptor is the same in every process. */
static void record(int fd, const char *call)
{
    static char path[PATH_MAX];
    char link[48];
    struct file *file, *earlier;
    lt_ref stack = lt_stack_merged();

    lt_lock();
    /* A process that creates files without end must not grow without end, and a limit needs the true count.
     */
    if (HASH_COUNT(files) >= FEW + 2 * count_after_looking || (lt_limits_on && HASH_COUNT(files) < FEW))
        look_at_all();
    lt_format(link, sizeof link, "/proc/thread-self/fd/%u", (unsigned)fd);
    if (lt_read_link(link, path, sizeof path) && *path == '/' && (file = unused_file(strlen(path)))) {
        memcpy(file->record->path, path, strlen(path) + 1);
        file->key = lt_file_key(path);
        HASH_FIND(hh, files, &file->key, sizeof file->key, earlier);
        if (earlier)
            release(earlier);
        lt_handle_describe_path(
            lt_handle_begin(&file->handle, LT_FILE, file->key, (struct lt_origin){call, stack}), path);
        lt_handle_publish(&file->handle);
        __atomic_store_n(&file->record->serial, file->handle.record->serial, __ATOMIC_RELEASE);
        HASH_ADD(hh, files, key, sizeof file->key, file);
    }
    lt_unlock();
}

int lt_file_created(int fd, const char *call)
{
    if (fd >= 0 && enter()) {
        record(fd, call);
        lt_leave();
    }
    return fd;
}

/* With the lock, no other thread lists the descriptor that is open here. */
void lt_directory_created(int directory, const char *path, const char *call)
{
    if (!enter())
        return;
    lt_lock();
    int fd = lt_open_at(directory, path, O_PATH);
    if (fd >= 0) {
        record(fd, call);
        lt_close(fd);
    }
    lt_leave_locked();
}

static void after_fork(void)
{
    files = spare = NULL;
    count_after_looking = 0;
}

const struct lt_tracker lt_file_tracker = {
    .after_fork = after_fork,
    .at_scope_end = look_at_own,
    .at_process_end = look_at_all,
};
