#include "kinds/fd/bad_close.h"

#include <stdlib.h>

#include "core/pool.h"
#include "kinds/fd/descriptors.h"
#include "kinds/fd/table.h"
#include "record/misuse.h"
#include "record/owner.h"

enum {
    LARGEST_STEP = 8, /* such a loop may spare a few numbers */
    SURE_SWEEP = 40,  /* with fewer failures, a run is one only if it reaches a number that was never open */
};

/* The past of one number. */
struct number {
    const char *holder;
    struct lt_misuse_record *robbery; /* it was closed under a holder, which has not closed it yet */
    bool explained;                   /* that holder has, and closing it again is only a consequence */
    struct lt_handle_record last;     /* closed; its serial is zero if there is none */
};

static struct number **numbers;
static size_t capacity;

static _Thread_local struct {
    const void *caller;
    int fd, step;
    unsigned length, failures;
    bool recorded;
} run;

static struct number *existing(int fd)
{
    return (size_t)fd < capacity ? numbers[fd] : NULL;
}

static struct number *entry(int fd)
{
    struct number **larger = lt_grow(numbers, &capacity, (size_t)fd + 1, sizeof(void *));

    if (!larger)
        return NULL;
    numbers = larger;
    return numbers[fd] ? numbers[fd] : (numbers[fd] = lt_alloc(sizeof(struct number)));
}

void lt_closing_set_holder(int fd, const char *holder)
{
    struct number *number = entry(fd);

    if (number)
        number->holder = holder;
}

void lt_closing_reopened(int fd)
{
    struct number *number = existing(fd);

    if (number) {
        number->holder = NULL;
        number->explained = false;
        number->last.serial = 0;
    }
}

void lt_closing_remember(const struct lt_handle_record *record)
{
    struct number *number = entry((int)record->id);

    if (number)
        number->last = *record;
}

void lt_closing_check_owner(int fd, struct lt_handle_record *record, const char *call, enum lt_closer closer)
{
    struct number *number = existing(fd);
    struct lt_misuse_record draft;
    struct lt_text text;

    if (!number)
        return;
    /* A library closes its objects' descriptors inside its own calls. */
    if (closer == LT_BY_HOLDER || lt_owner()) {
        if (number->robbery && !number->holder && (!record || closer == LT_BY_HOLDER || !record->owner)) {
            number->robbery->moment = lt_moment_now(call);
            number->robbery = NULL;
            number->explained = true;
        }
    } else if (record && number->holder) {
        lt_fd_describe(record);
        draft = lt_misuse_draft(LT_CLOSED_UNDER_OWNER, LT_FD, (uint64_t)fd, record, call);
        draft.earlier = draft.moment;
        draft.moment = (struct lt_moment){0};
        text = lt_text_in(draft.detail, sizeof draft.detail);
        lt_text_add(&text, number->holder);
        lt_text_add(&text, " owned it: ");
        lt_text_path(&text, record->detail);
        number->robbery = lt_misuse_confirm(&draft);
    }
    number->holder = NULL;
}

void lt_closing_count(int fd, const void *caller)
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
    const struct number *number = existing(fd);
    bool seen = number && number->last.serial;
    struct lt_misuse_record draft;

    if (run.fd == fd && (seen ? ++run.failures >= SURE_SWEEP : run.length >= 2)) {
        draft = lt_misuse_draft(LT_CLOSE_ALL_LOOP, LT_FD, (uint64_t)fd, NULL, call);
        run.recorded = true;
    } else if (seen && !number->explained) {
        draft = lt_misuse_draft(LT_RELEASED_TWICE, LT_FD, (uint64_t)fd, &number->last, call);
        draft.error = EBADF;
    } else {
        return;
    }
    lt_misuse_confirm(&draft);
}

int lt_closing_returned(int fd, const char *call, int result)
{
    bool failed = result == -1 && errno == EBADF;

    if ((failed && run.recorded && run.fd == fd) || !lt_enter_locked())
        return result;
    if (failed)
        refused(fd, call);
    else if (existing(fd))
        existing(fd)->last.serial = 0; /* it was open, unseen, so the last one that we saw is not the last */
    lt_leave_locked();
    return result;
}

void lt_closing_after_fork(void)
{
    numbers = NULL;
    capacity = 0;
    run.caller = NULL;
}
