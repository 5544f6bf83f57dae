#include "kinds/fd/bad_close.h"

#include <stdlib.h>

#include "core/pool.h"
#include "kinds/fd/table.h"
#include "record/misuse.h"
#include "record/owner.h"

enum {
    LARGEST_STEP = 8,   /* a loop that closes every number may skip a few */
    SURELY_A_LOOP = 40, /* failures; a shorter run must reach a number that was never open */
};

/* What has happened to one descriptor number. */
struct history {
    const char *holder;
    /* The program closed it while, say, a FILE had it, and fclose() has not come yet. */
    struct lt_misuse_record *under_holder;
    bool explained;               /* fclose() has come, so a further close is only a consequence */
    struct lt_handle_record last; /* closed; its serial is zero if there is none */
};

static struct history **histories;
static size_t capacity;

/* This thread's latest run of closes from one call site, on neighbouring numbers. */
static _Thread_local struct {
    const void *caller;
    int fd, step;
    unsigned length, failures;
    bool recorded;
} run;

static struct history *existing(int fd)
{
    return (size_t)fd < capacity ? histories[fd] : NULL;
}

static struct history *entry(int fd)
{
    struct history **larger = lt_grow(histories, &capacity, (size_t)fd + 1, sizeof(void *));

    if (!larger)
        return NULL;
    histories = larger;
    return histories[fd] ? histories[fd] : (histories[fd] = lt_alloc(sizeof(struct history)));
}

void lt_bad_close_set_holder(int fd, const char *holder)
{
    struct history *history = entry(fd);

    if (history)
        history->holder = holder;
}

void lt_bad_close_reopened(int fd)
{
    struct history *history = existing(fd);

    if (history) {
        history->holder = NULL;
        history->explained = false;
        history->last.serial = 0;
    }
}

void lt_bad_close_remember(const struct lt_handle_record *record)
{
    struct history *history = entry((int)record->id);

    if (history)
        history->last = *record;
}

void lt_bad_close_check_holder(int fd, struct lt_handle_record *record, const char *call,
                               enum lt_closer closer)
{
    struct history *history = existing(fd);
    struct lt_misuse_record draft;
    struct lt_text text;

    if (!history)
        return;
    /* A library closes its objects' descriptors inside its own calls. */
    if (closer == LT_BY_HOLDER || lt_owner()) {
        if (history->under_holder && !history->holder &&
            (!record || closer == LT_BY_HOLDER || !record->owner)) {
            history->under_holder->moment = lt_moment_now(call);
            history->under_holder = NULL;
            history->explained = true;
        }
    } else if (record && history->holder) {
        lt_fd_describe(record);
        draft = lt_misuse_draft(LT_CLOSED_UNDER_OWNER, LT_FD, (uint64_t)fd, record, call);
        draft.earlier = draft.moment;
        draft.moment = (struct lt_moment){0};
        text = LT_DESCRIBE(&draft, "%s owned it: ", history->holder);
        lt_text_path(&text, record->detail);
        history->under_holder = lt_misuse_confirm(&draft);
    }
    history->holder = NULL;
}

void lt_bad_close_count_run(int fd, const void *caller)
{
    long step = (long)fd - run.fd;

    if (caller != run.caller || !step || labs(step) > LARGEST_STEP || step * run.step < 0) {
        run.caller = caller;
        run.length = run.failures = 0;
        run.recorded = false;
        step = 0;
    }
    run.fd = fd;
    run.step = (int)step;
    run.length++;
}

static void refused(int fd, const char *call)
{
    const struct history *history = existing(fd);
    bool seen = history && history->last.serial;
    struct lt_misuse_record draft;

    if (run.fd == fd && (seen ? ++run.failures >= SURELY_A_LOOP : run.length >= 2)) {
        draft = lt_misuse_draft(LT_CLOSE_ALL_LOOP, LT_FD, (uint64_t)fd, NULL, call);
        run.recorded = true;
    } else if (seen && !history->explained) {
        draft = lt_misuse_draft(LT_RELEASED_TWICE, LT_FD, (uint64_t)fd, &history->last, call);
        draft.error = EBADF;
    } else {
        return;
    }
    lt_misuse_confirm(&draft);
}

int lt_bad_close_returned(int fd, const char *call, int result)
{
    bool failed = result == -1 && errno == EBADF;

    if ((failed && run.recorded && run.fd == fd) || !lt_enter_locked())
        return result;
    if (failed)
        refused(fd, call);
    else if (existing(fd))
        existing(fd)->last.serial = 0; /* it was opened unseen, so `last` is out of date */
    lt_leave_locked();
    return result;
}

/* EBADF also answers a write to what is open for reading. */
void lt_bad_close_used(int fd, const char *call)
{
    if (fd < 0 || !lt_enter_locked())
        return;
    const struct history *history = existing(fd);
    if (history && history->last.serial && history->last.released.call && !lt_fd_identify(fd)) {
        struct lt_misuse_record draft =
            lt_misuse_draft(LT_USED_AFTER_RELEASE, LT_FD, (uint64_t)fd, &history->last, call);

        draft.error = EBADF;
        lt_misuse_confirm(&draft);
    }
    lt_leave_locked();
}

void lt_bad_close_after_fork(void)
{
    histories = NULL;
    capacity = 0;
    run.caller = NULL;
}
