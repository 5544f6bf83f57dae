/* A watch also ends with its descriptor, with its file, and after its event under IN_ONESHOT. So the kernel's
 * own list is read before watches are counted. */
#include "kinds/watch/watches.h"

#include <fcntl.h>

#include "core/options.h"
#include "core/pool.h"
#include "kinds/fd/descriptors.h"
#include "record/handle.h"
#include "record/limits.h"
#include "stack/context.h"

enum {
    FEW = 64,
    LINE_START = 32, /* covers "inotify wd:7fffffff " */
};

struct key {
    uint64_t serial; /* the descriptor's, or zero if it was inherited */
    int32_t fd, number;
};

struct watch {
    struct key key;
    unsigned listed; /* the latest pass in which the kernel listed it */
    struct lt_handle handle;
    UT_hash_handle hh;
};

static struct watch *watches;
static size_t count_after_pass;
static unsigned pass;

static struct watch *find(int fd, int number)
{
    const struct key key = {lt_fd_serial(fd), fd, number};
    struct watch *watch;

    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot read a struct by bytes */
    HASH_FIND(hh, watches, &key, sizeof key, watch);
    return watch;
}

static void release(struct watch *watch, const char *call)
{
    lt_handle_release(&watch->handle, call);
    HASH_DEL(watches, watch);
    lt_free(watch, sizeof *watch);
}

static void mark_if_listed(int fd, const char *line)
{
    static const char start[] = "inotify wd:";
    const char *number = line + sizeof start - 1;
    struct watch *watch =
        strncmp(line, start, sizeof start - 1) == 0 ? find(fd, (int)lt_parse_number(&number, 16)) : NULL;

    if (watch)
        watch->listed = pass;
}

static int mark_listed(int info, void *fd)
{
    static char text[4096];
    char line[LINE_START] = "";
    size_t length = 0;

    for (long size; (size = lt_read(info, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == '\n') {
                line[length] = '\0';
                mark_if_listed(*(int *)fd, line);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = *at;
            }
        }
    }
    return 0;
}

/* A list is read for the first watch that it has not marked yet, so each that has gone costs one more
 * reading. `last` spares most of those. */
static void release_ended(void)
{
    struct watch *watch, *next;
    char path[48];
    int last = -1;

    pass++;
    HASH_ITER(hh, watches, watch, next) {
        if (watch->listed != pass && watch->key.fd != last &&
            watch->key.serial == lt_fd_serial(watch->key.fd)) {
            last = watch->key.fd;
            lt_format(path, sizeof path, "/proc/thread-self/fdinfo/%u", (unsigned)last);
            lt_with_file(path, O_RDONLY, mark_listed, &last);
        }
        if (watch->listed != pass)
            release(watch, NULL);
    }
    count_after_pass = HASH_COUNT(watches);
}

void lt_watch_added(int fd, int number, const char *path)
{
    struct watch *watch;

    if (!lt_kind_in(&lt_options.kinds, LT_WATCH) || !lt_enter())
        return;
    struct lt_origin origin = {"inotify_add_watch", lt_stack_merged()};
    lt_lock();
    if (HASH_COUNT(watches) >= FEW + 2 * count_after_pass || (lt_limits_on && HASH_COUNT(watches) < FEW))
        release_ended();
    if (!find(fd, number) && (watch = lt_alloc(sizeof *watch))) {
        watch->key = (struct key){lt_fd_serial(fd), fd, number};
        struct lt_handle_record *record = lt_handle_begin(&watch->handle, LT_WATCH, (uint64_t)number, origin);
        struct lt_text detail = LT_DESCRIBE(record, "watch on ");
        lt_text_path(&detail, path);
        record->parents[0] = watch->key.serial;
        lt_handle_publish(&watch->handle);
        HASH_ADD(hh, watches, key, sizeof watch->key, watch);
    }
    lt_leave_locked();
}

void lt_watch_removed(int fd, int number)
{
    if (!lt_enter_locked())
        return;
    struct watch *watch = find(fd, number);
    if (watch)
        release(watch, "inotify_rm_watch");
    lt_leave_locked();
}

/* Only a test that is repeated counts what it holds at its end. */
static void at_scope_end(const struct lt_scope *scope)
{
    if (scope->series)
        release_ended();
}

static void after_fork(void)
{
    watches = NULL;
    count_after_pass = 0;
}

const struct lt_tracker lt_watch_tracker = {
    .after_fork = after_fork,
    .at_scope_end = at_scope_end,
    .at_process_end = release_ended,
};
