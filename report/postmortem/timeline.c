#include "account/candidate.h"
#include "account/inner.h"
#include "base/text.h"
#include "model/postmortem.h"
#include "postmortem/postmortem.h"

enum {
    /* The ledger keeps this many releases, so no step is missing among the last so many. */
    TIMELINE = 32
};

struct moment {
    const char *action;
    const struct lt_handle_record *handle;
    const struct lt_moment *when;
    const struct history *removed; /* if this is its release, which may be in another dump */
};

static uint64_t time_of(const void *moment)
{
    return ((const struct moment *)moment)->when->time;
}

static struct step *step_for(const struct account *account, const struct moment *moment)
{
    struct related *what = moment->removed ? related_at(account_of(account, moment->removed->releaser),
                                                        moment->action, moment->removed->release)
                                           : related_at(account, moment->action, moment->when);

    what->kind = lt_kind_name(moment->handle->kind);
    what->detail = intern(moment->handle->detail);
    return COPY((struct step){*what,
                              (double)(int64_t)(moment->when->time - account->dump->header->started) / 1e9,
                              (int)moment->when->thread});
}

struct list postmortem_timeline(const struct account *account)
{
    struct list moments = {0}, steps = {0};

    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;
        const struct lt_event_record *refused = history->events[LT_RELEASE_FAILED];

        if (!lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS) && inner_handle(account->dump, handle))
            continue;
        list_add(&moments, COPY((struct moment){"acquired", handle, &handle->acquired, NULL}));
        if (refused)
            list_add(&moments, COPY((struct moment){"failed to release", handle, &refused->moment, NULL}));
        if (handle->released.time)
            list_add(&moments,
                     COPY((struct moment){handle->state == LT_LIVE ? "began to release" : "released", handle,
                                          &handle->released, history}));
    }
    list_sort_by(&moments, time_of);
    for (size_t i = moments.count - MIN(moments.count, TIMELINE); i < moments.count; i++)
        list_add(&steps, step_for(account, moments.items[i]));
    return steps;
}
