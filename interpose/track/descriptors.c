#include "track/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "bind/loader.h"
#include "core/pool.h"
#include "python/python.h"
#include "stack/stack.h"
#include "track/owner.h"
#include "track/shortage.h"

#define UVERBS "/dev/infiniband/uverbs"

enum {
    BLOCK = 64,
    SIGHTINGS = 64, /* how often a stranger must be seen while other threads run */
    SIGHTING_PAUSE_NS = 50000,
    BLIND_SEARCH = 1024,
};

enum presence {
    ABSENT,
    INHERITED,
    HELD,
    STRANGER, /* open without a hook having seen it, and not yet believed */
};

struct descriptor {
    struct lt_handle handle;
    uint64_t identity; /* of its file; zero until a comparison has seen it */
    enum presence presence;
};

/* In blocks, because handles are linked to each other and must not move. */
static struct descriptor **blocks;
static size_t block_count;

static struct descriptor *existing(size_t fd)
{
    return fd / BLOCK < block_count && blocks[fd / BLOCK] ? &blocks[fd / BLOCK][fd % BLOCK] : NULL;
}

static struct descriptor *entry(size_t fd)
{
    struct descriptor **larger = lt_grow(blocks, &block_count, fd / BLOCK + 1, sizeof(void *));

    if (!larger)
        return NULL;
    blocks = larger;
    if (!blocks[fd / BLOCK])
        blocks[fd / BLOCK] = lt_alloc(BLOCK * sizeof(struct descriptor));
    return existing(fd);
}

/* The first entry in use at or after *fd, whose number it leaves there. */
static struct descriptor *next_present(size_t *fd)
{
    for (; *fd / BLOCK < block_count; ++*fd) {
        struct descriptor *descriptor = existing(*fd);

        if (!descriptor)
            *fd |= BLOCK - 1;
        else if (descriptor->presence != ABSENT)
            return descriptor;
    }
    return NULL;
}

/* Zero if the descriptor is not open. */
static uint64_t identify(int fd)
{
    struct stat status;

    if (!lt_fstat(fd, &status))
        return errno != EBADF;
    return lt_mix(lt_mix(0, status.st_dev), status.st_ino) | 1;
}

static void forget(struct descriptor *descriptor, const char *call)
{
    if (descriptor->presence == HELD) {
        descriptor->handle.record->released = lt_moment_now(call);
        lt_closing_remember(descriptor->handle.record);
        lt_handle_release(&descriptor->handle, call);
    }
    descriptor->presence = ABSENT;
    descriptor->identity = 0;
}

/* A test that redirects a number, and perhaps restores it, does not take it from the scope around it. */
static bool belongs_further_out(const struct descriptor *descriptor)
{
    const struct lt_scope *scope = descriptor->handle.scope;

    return descriptor->presence == INHERITED ||
           (descriptor->presence == HELD && scope && scope != lt_scope_current());
}

static void hold(int fd, struct lt_origin origin, const char *target, bool replaces)
{
    struct descriptor *descriptor = entry((size_t)fd);
    struct lt_text detail;

    if (!descriptor)
        return;
    if (replaces && belongs_further_out(descriptor)) {
        descriptor->identity = 0;
        return;
    }
    /* A comparison came between the real call and this record. */
    if (descriptor->presence == HELD && !descriptor->handle.record->acquired.call && !replaces &&
        descriptor->identity == identify(fd)) {
        lt_handle_discard(&descriptor->handle);
        descriptor->presence = ABSENT;
    }
    forget(descriptor, replaces ? origin.call : NULL);
    if (!replaces)
        lt_closing_reopened(fd);
    detail = lt_handle_detail(lt_handle_begin(&descriptor->handle, LT_FD, (uint64_t)fd, origin));
    lt_text_path(&detail, target ? target : "");
    lt_handle_publish(&descriptor->handle);
    descriptor->presence = HELD;
}

/* For a descriptor, EAGAIN only means that the call would block. */
void lt_fd_failed(const char *call)
{
    if (errno != EAGAIN)
        lt_failed(LT_FD, call, errno, 0);
}

int lt_fd_opened_at(int fd, struct lt_origin origin, const char *target, bool replaces)
{
    if (fd < 0 || !lt_enter())
        return fd;
    if (!origin.stack)
        origin.stack = lt_stack_merged();
    lt_lock();
    hold(fd, origin, target, replaces);
    if (target && strncmp(target, UVERBS, strlen(UVERBS)) == 0 && !lt_owner() &&
        !lt_loader_has(LT_FAMILY_VERBS))
        lt_loader_blind_spot(LT_DIRECT_ACCESS, LT_FAMILY_VERBS, target);
    lt_unlock();
    lt_leave();
    if (target)
        lt_python_opened(target);
    return fd;
}

int lt_fd_opened(int fd, const char *call, const char *target)
{
    if (fd < 0)
        lt_fd_failed(call);
    return lt_fd_opened_at(fd, (struct lt_origin){call, 0}, target, false);
}

int lt_fd_pair_opened(int status, const int fds[2], const char *call, const char *target)
{
    if (status != 0)
        lt_fd_failed(call);
    for (int i = 0; i < 2 && status == 0; i++)
        lt_fd_opened(fds[i], call, target);
    return status;
}

int lt_fd_duplicated(int fd, const char *call, int original, bool replaces)
{
    const struct descriptor *model;
    struct lt_origin origin = {call, 0};

    if (fd < 0)
        lt_fd_failed(call);
    if (fd < 0 || fd == original || !lt_enter())
        return fd;
    origin.stack = lt_stack_merged();
    lt_lock();
    model = existing((size_t)original);
    hold(fd, origin, model && model->presence == HELD ? model->handle.record->detail : NULL, replaces);
    lt_unlock();
    lt_leave();
    return fd;
}

static struct lt_handle_record *record_of(int fd)
{
    const struct descriptor *descriptor = fd < 0 ? NULL : existing((size_t)fd);

    return descriptor && descriptor->presence == HELD ? descriptor->handle.record : NULL;
}

bool lt_fd_closing(int fd, const char *call, enum lt_closer closer)
{
    struct descriptor *descriptor;
    bool absent;

    if (fd < 0 || !lt_enter())
        return false;
    lt_lock();
    descriptor = existing((size_t)fd);
    absent = !descriptor || descriptor->presence == ABSENT;
    lt_closing_check_owner(fd, record_of(fd), call, closer);
    if (descriptor)
        forget(descriptor, call);
    lt_unlock();
    lt_leave();
    return absent;
}

void lt_fd_give(int fd, const char *holder, lt_ref stack)
{
    struct lt_handle_record *record;

    lt_lock();
    if ((record = record_of(fd))) {
        lt_closing_set_holder(fd, holder);
        if (stack && !record->owner) {
            record->owner = stack;
            record->flags |= LT_TAKEN_OVER;
        }
    }
    lt_unlock();
}

uint64_t lt_fd_epoch(void)
{
    return lt_last_serial();
}

void lt_fd_range_closed(unsigned first, unsigned last, uint64_t epoch, const char *call)
{
    struct descriptor *descriptor;

    if (!lt_enter())
        return;
    lt_lock();
    for (size_t fd = first; (descriptor = next_present(&fd)) && fd <= last; fd++)
        if (descriptor->presence != HELD || descriptor->handle.record->serial <= epoch)
            forget(descriptor, call);
    lt_unlock();
    lt_leave();
}

lt_ref lt_fd_stack(int fd)
{
    const struct lt_handle_record *record;
    lt_ref stack;

    lt_lock();
    record = record_of(fd);
    stack = record ? record->acquired.stack : 0;
    lt_unlock();
    return stack;
}

static void notice(int directory, int fd, void *presence)
{
    struct descriptor *descriptor = fd == directory ? NULL : entry((size_t)fd);

    if (descriptor && descriptor->presence == ABSENT)
        descriptor->presence = *(const enum presence *)presence;
}

/* Gives `presence` to each open descriptor that the table lacks. */
static void notice_unknown(enum presence presence)
{
    int directory = lt_open("/proc/thread-self/fd", O_RDONLY | O_DIRECTORY);
    size_t end = block_count * BLOCK;
    struct rlimit limit;

    if (directory >= 0) {
        lt_list_numbers(directory, notice, &presence);
        lt_close(directory);
        return;
    }
    /* With none free, every number below the limit is open, and trying each costs no more than a listing. */
    if (errno == EMFILE && syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0 &&
        limit.rlim_cur > end)
        end = limit.rlim_cur;
    for (size_t fd = 0; fd < end || fd < BLIND_SEARCH; fd++)
        if (identify((int)fd))
            notice(-1, (int)fd, &presence);
}

/* Forgets what has been closed or replaced behind the hooks' back. Returns true if strangers remain. */
static bool verify(bool strangers_only)
{
    struct descriptor *descriptor;
    bool strangers = false;

    for (size_t fd = 0; (descriptor = next_present(&fd)); fd++) {
        uint64_t identity;

        if (strangers_only && descriptor->presence != STRANGER)
            continue;
        identity = identify((int)fd);
        if (!identity || (descriptor->identity && descriptor->identity != identity))
            forget(descriptor, NULL);
        else
            descriptor->identity = identity;
        strangers |= descriptor->presence == STRANGER;
    }
    return strangers;
}

void lt_fds_inherit(void)
{
    blocks = NULL;
    block_count = 0;
    notice_unknown(INHERITED);
    verify(false);
}

/* glibc opens files briefly where no hook sees it. On another thread, that must not count. */
void lt_fds_reconcile(void)
{
    struct descriptor *descriptor;
    bool strangers, crowded;

    lt_lock();
    verify(false);
    notice_unknown(STRANGER);
    strangers = verify(true);
    crowded = strangers && lt_other_threads();
    for (int seen = 1; strangers && crowded && seen < SIGHTINGS; seen++) {
        lt_unlock();
        lt_sleep(SIGHTING_PAUSE_NS);
        lt_lock();
        strangers = verify(true);
    }
    for (size_t fd = 0; strangers && (descriptor = next_present(&fd)); fd++) {
        if (descriptor->presence != STRANGER)
            continue;
        lt_closing_reopened((int)fd);
        lt_fd_describe(lt_handle_begin(&descriptor->handle, LT_FD, fd, (struct lt_origin){0}));
        descriptor->handle.record->flags = crowded ? LT_CROWDED : 0;
        lt_handle_publish(&descriptor->handle);
        descriptor->presence = HELD;
    }
    lt_unlock();
}

void lt_fds_describe(void)
{
    struct descriptor *descriptor;

    for (size_t fd = 3; (descriptor = next_present(&fd)); fd++)
        if (descriptor->presence == HELD && !(descriptor->handle.record->flags & LT_OUTLIVED))
            lt_fd_describe(descriptor->handle.record);
}
