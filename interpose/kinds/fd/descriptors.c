#include "kinds/fd/descriptors.h"

#include "core/libraries.h"
#include "core/pool.h"
#include "format/known.h"
#include "kinds/fd/table.h"
#include "record/blind_spot.h"
#include "record/globals.h"
#include "record/owner.h"
#include "record/shortage.h"
#include "stack/context.h"

enum {
    CONFIRMATIONS = 64, /* how often an unconfirmed descriptor must be seen while other threads run */
    CONFIRMATION_PAUSE_NS = 50000,
};

void (*lt_fd_on_open)(const char *path);

static void forget(struct lt_descriptor *descriptor, const char *call)
{
    if (descriptor->state == LT_FD_TRACKED) {
        /* A ring's mappings now become leaks in their own right, unless the ring is a finding already. */
        if (descriptor->on_close && !(descriptor->handle.record->flags & LT_OUTLIVED))
            descriptor->on_close(descriptor->handle.record->serial);
        descriptor->handle.record->released = lt_moment_now(call);
        lt_bad_close_remember(descriptor->handle.record);
        lt_handle_release(&descriptor->handle, call);
    }
    *descriptor = (struct lt_descriptor){0};
}

static void publish(struct lt_descriptor *descriptor)
{
    const struct lt_handle_record *record = descriptor->handle.record;

    descriptor->opening = (struct lt_fd_origin){record->serial, record->acquired.stack,
                                                record->acquired.scope, record->acquired.call, record->owner};
    descriptor->in_globals = lt_count_in_globals(record, record->id, sizeof(int));
    lt_handle_publish(&descriptor->handle);
    descriptor->state = LT_FD_TRACKED;
}

/* A test that dup2()s over a descriptor of its fixture or of the process, as when it captures stderr, does
 * not become the owner of that number. */
static bool belongs_to_outer_scope(const struct lt_descriptor *descriptor)
{
    const struct lt_scope *scope = descriptor->handle.scope;

    return descriptor->state == LT_FD_INHERITED ||
           (descriptor->state == LT_FD_TRACKED && scope && scope != lt_scope_current());
}

static void hold(int fd, struct lt_origin origin, const char *target, bool replaces)
{
    struct lt_descriptor *descriptor = lt_fd_entry((size_t)fd);

    if (!descriptor)
        return;
    if (replaces && belongs_to_outer_scope(descriptor)) {
        descriptor->identity = 0;
        return;
    }
    /* Another thread's lt_fds_reconcile() recorded it between the real call and now, without a stack. */
    if (descriptor->state == LT_FD_TRACKED && !descriptor->handle.record->acquired.call && !replaces &&
        descriptor->identity == lt_fd_identify(fd)) {
        lt_handle_discard(&descriptor->handle);
        descriptor->state = LT_FD_CLOSED;
    }
    forget(descriptor, replaces ? origin.call : NULL);
    if (!replaces)
        lt_bad_close_reopened(fd);
    lt_handle_describe_path(lt_handle_begin(&descriptor->handle, LT_FD, (uint64_t)fd, origin),
                            target ? target : "");
    publish(descriptor);
}

/* For a descriptor, EAGAIN only means that the call would block. */
void lt_fd_failed(const char *call)
{
    if (errno != EAGAIN)
        lt_acquire_failed(LT_FD, call, errno, 0);
}

int lt_fd_opened_at(int fd, struct lt_origin origin, const char *target, bool replaces)
{
    if (fd < 0 || !lt_enter_briefly())
        return fd;
    if (!origin.stack)
        origin.stack = lt_stack_merged();
    lt_lock();
    hold(fd, origin, target, replaces);
    if (target && strncmp(target, lt_verbs_device, strlen(lt_verbs_device)) == 0 && !lt_owner() &&
        !lt_family_loaded[LT_FAMILY_VERBS])
        lt_blind_spot(LT_DIRECT_ACCESS, LT_FAMILY_VERBS, target);
    lt_leave_locked();
    if (target)
        lt_fd_on_open(target);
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
    struct lt_origin origin = {call, 0};

    if (lt_fd_used(original, call, fd) < 0)
        lt_fd_failed(call);
    if (fd < 0 || fd == original || !lt_enter_briefly())
        return fd;
    lt_lock();
    const struct lt_descriptor *old = lt_fd_in(&lt_fds, (size_t)fd);
    /* pytest's capture does this a dozen times in each test, and it leaves no record. */
    if (!replaces || !old || !belongs_to_outer_scope(old))
        origin.stack = lt_stack_merged();
    const struct lt_descriptor *model = lt_fd_in(&lt_fds, (size_t)original);
    hold(fd, origin, model && model->state == LT_FD_TRACKED ? model->handle.record->detail : NULL, replaces);
    lt_leave_locked();
    return fd;
}

static struct lt_handle_record *record_of(int fd)
{
    const struct lt_descriptor *descriptor = fd < 0 ? NULL : lt_fd_in(&lt_fds, (size_t)fd);

    return descriptor && descriptor->state == LT_FD_TRACKED ? descriptor->handle.record : NULL;
}

bool lt_fd_closing(int fd, const char *call, enum lt_closer closer)
{
    if (fd < 0 || !lt_enter_briefly())
        return false;
    lt_lock();
    struct lt_descriptor *descriptor = lt_fd_in(&lt_fds, (size_t)fd);
    bool absent = !descriptor || descriptor->state == LT_FD_CLOSED;
    lt_bad_close_check_holder(fd, record_of(fd), call, closer);
    if (descriptor)
        forget(descriptor, call);
    lt_leave_locked();
    return absent;
}

void lt_fd_set_holder(int fd, const char *holder, lt_ref stack)
{
    struct lt_handle_record *record;

    lt_lock();
    if ((record = record_of(fd))) {
        lt_bad_close_set_holder(fd, holder);
        if (stack && !record->owner) {
            record->owner = stack;
            record->flags |= LT_TAKEN_OVER;
        }
    }
    lt_unlock();
}

const struct lt_handle_record *lt_fd_ring_mapped(int fd, lt_ref stack, void (*on_close)(uint64_t serial))
{
    struct lt_descriptor *descriptor = lt_fd_entry((size_t)fd);
    uint64_t identity = lt_fd_identify(fd);

    if (!descriptor)
        return NULL;
    if (descriptor->identity && descriptor->identity != identity)
        forget(descriptor, NULL);
    if (descriptor->state == LT_FD_INHERITED)
        return NULL;
    if (descriptor->state != LT_FD_TRACKED) {
        lt_bad_close_reopened(fd);
        lt_fd_describe(
            lt_handle_begin(&descriptor->handle, LT_FD, (uint64_t)fd, (struct lt_origin){NULL, stack}));
        publish(descriptor);
    }
    descriptor->identity = identity;
    descriptor->on_close = on_close;
    return descriptor->handle.record;
}

uint64_t lt_fd_epoch(void)
{
    return lt_last_serial();
}

void lt_fd_range_closed(unsigned first, unsigned last, uint64_t epoch, const char *call)
{
    struct lt_descriptor *descriptor;

    if (!lt_enter_locked())
        return;
    for (size_t fd = first; (descriptor = lt_fd_next(&fd)) && fd <= last; fd++)
        if (descriptor->state != LT_FD_TRACKED || descriptor->handle.record->serial <= epoch)
            forget(descriptor, call);
    lt_leave_locked();
}

lt_ref lt_fd_stack(int fd)
{
    lt_lock();
    const struct lt_handle_record *record = record_of(fd);
    lt_ref stack = record ? record->acquired.stack : 0;
    lt_unlock();
    return stack;
}

uint64_t lt_fd_serial(int fd)
{
    return record_of(fd) ? record_of(fd)->serial : 0;
}

/* Forgets what has been closed or replaced behind the hooks' back. Returns true if unconfirmed descriptors
 * remain. */
static bool verify(bool unconfirmed_only)
{
    struct lt_descriptor *descriptor;
    bool unconfirmed = false;

    for (size_t fd = 0; (descriptor = lt_fd_next(&fd)); fd++) {
        if (unconfirmed_only && descriptor->state != LT_FD_UNCONFIRMED)
            continue;
        uint64_t identity = lt_fd_identify((int)fd);
        if (!identity || (descriptor->identity && descriptor->identity != identity))
            forget(descriptor, NULL);
        else
            descriptor->identity = identity;
        unconfirmed |= descriptor->state == LT_FD_UNCONFIRMED;
    }
    return unconfirmed;
}

/* Starts afresh, with whatever is open now as inherited. */
static void inherit(void)
{
    lt_fd_table_begin();
    lt_fds_add_open(LT_FD_INHERITED);
    verify(false);
}

/* glibc opens files briefly where no hook sees it, as in getpwnam(). While other threads run, a descriptor
 * that we find must therefore stay open for a while before it is recorded. */
void lt_fds_reconcile(void)
{
    struct lt_descriptor *descriptor;

    lt_lock();
    verify(false);
    if (!lt_fds_are_all_known())
        lt_fds_add_open(LT_FD_UNCONFIRMED);
    bool unconfirmed = verify(true);
    bool others_run = unconfirmed && lt_other_threads();
    for (int seen = 1; unconfirmed && others_run && seen < CONFIRMATIONS; seen++) {
        lt_unlock();
        lt_sleep(CONFIRMATION_PAUSE_NS);
        lt_lock();
        unconfirmed = verify(true);
    }
    for (size_t fd = 0; unconfirmed && (descriptor = lt_fd_next(&fd)); fd++) {
        if (descriptor->state != LT_FD_UNCONFIRMED)
            continue;
        lt_bad_close_reopened((int)fd);
        lt_fd_describe(
            lt_handle_begin(&descriptor->handle, LT_FD, fd, (struct lt_origin){NULL, lt_stack_ref(NULL)}));
        descriptor->handle.record->flags = others_run ? LT_MAYBE_TRANSIENT : 0;
        publish(descriptor);
    }
    lt_unlock();
}

/* One that outlived its scope keeps the description from that moment. */
static void describe_remaining(void)
{
    struct lt_descriptor *descriptor;

    for (size_t fd = 3; (descriptor = lt_fd_next(&fd)); fd++) {
        struct lt_handle_record *record = descriptor->handle.record;

        if (descriptor->state != LT_FD_TRACKED)
            continue;
        if (!(record->flags & LT_OUTLIVED))
            lt_fd_describe(record);
        if (lt_count_in_globals(record, fd, sizeof(int)) > descriptor->in_globals)
            record->flags |= LT_REACHABLE;
    }
}

static void flag_kept(const struct lt_reached *reached)
{
    const struct lt_descriptor *descriptor;

    for (size_t fd = 3; (descriptor = lt_fd_next(&fd)); fd++) {
        struct lt_handle_record *record = descriptor->handle.record;

        if (descriptor->state == LT_FD_TRACKED && lt_may_be_kept(record) &&
            reached->number(record, fd, sizeof(int)))
            record->flags |= LT_REACHABLE;
    }
}

static void describe_held(const struct lt_scope *scope)
{
    const struct lt_handle *handle;

    DL_FOREACH(scope->handles, handle)
        if (handle->record->kind == LT_FD)
            lt_fd_describe(handle->record);
}

static void after_fork(void)
{
    lt_bad_close_after_fork();
    inherit();
}

const struct lt_tracker lt_fd_tracker = {
    .start = inherit,
    .after_fork = after_fork,
    .reconcile_unlocked = lt_fds_reconcile,
    .at_scope_end = describe_held,
    .at_process_end = describe_remaining,
    .after_scan = flag_kept,
};
