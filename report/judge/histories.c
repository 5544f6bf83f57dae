#include "judge/histories.h"

#include <unistd.h>

#include "base/text.h"
#include "judge/inner.h"

enum {
    MAX_OWNERS = 8
};

struct history *history_of(const struct handles *handles, uint64_t serial)
{
    return map_get(&handles->by_serial, &serial, sizeof serial);
}

struct history *parent_of(const struct handles *handles, const struct history *history)
{
    return history_of(handles, history->record->parents[0]);
}

/* Of a mapping in pieces, the worst piece speaks for the whole. */
static int gravity(const struct lt_handle_record *piece)
{
    return piece->state != LT_LIVE ? 0 : piece->flags & LT_INDIRECT ? 1 : piece->flags & LT_REACHABLE ? 2 : 3;
}

static int by_serial(const void *left, const void *right)
{
    const struct lt_handle_record *a = ((const struct history *)left)->record,
                                  *b = ((const struct history *)right)->record;

    return (a->serial > b->serial) - (a->serial < b->serial);
}

static void add_piece(struct handles *handles, const struct lt_handle_record *record)
{
    struct history *history =
        map_object(&handles->by_serial, &record->serial, sizeof record->serial, sizeof *history);

    if (!history->record)
        list_add(&handles->histories, history);
    if (!history->record || gravity(record) > gravity(history->record))
        *history = (struct history){.record = record};
    if (gravity(record) == gravity(history->record))
        history->bytes += record->bytes;
}

struct handles gather_handles(const struct account *account)
{
    struct handles handles = {account, account->dump, .folded = fold_inner(account->dump)};
    const struct lt_handle_record *record;
    const struct lt_event_record *event;

    FOR_EACH(record, handles.dump->records[LT_HANDLE])
        if (record->state != LT_UNUSED)
            add_piece(&handles, record);
    list_sort(&handles.histories, by_serial);
    FOR_EACH(event, handles.dump->records[LT_EVENT]) {
        struct history *history = history_of(&handles, event->subject),
                       *other = history_of(&handles, event->other);

        if (history && !history->events[event->type])
            history->events[event->type] = event;
        if (history && other && event->type == LT_BLOCKED_BY)
            list_add(&history->blockers, other);
    }
    return handles;
}

bool is_chargeable(const struct handles *handles, const struct lt_handle_record *handle)
{
    return lt_kind_in(&handles->dump->header->kinds, handle->kind) &&
           !(handle->kind == LT_FD && handle->id <= STDERR_FILENO) && !is_inner_handle(handles->dump, handle);
}

const char *describe_handle(const struct handles *handles, const struct lt_handle_record *handle)
{
    return format("%s%s", handle->detail,
                  how_acquired(handles->dump, handle->kind, handle->detail, handle->acquired.call));
}

/* What the library keeps for itself, such as librdmacm's contexts, is among them. */
static struct list owners_of(const struct handles *handles, const struct history *history)
{
    const struct history *chain[MAX_OWNERS];
    struct list owners = {0};
    size_t count = 0;

    while (count < MAX_OWNERS && (history = parent_of(handles, history)))
        chain[count++] = history;
    while (count > 0)
        list_add(&owners, intern(lt_kind_name(chain[--count]->record->kind)));
    return owners;
}

struct finding finding_for(const struct handles *handles, const struct history *history)
{
    bool counted = history->record->flags & LT_COUNTED;

    return (struct finding){.detail = history->record->detail,
                            .count = counted && history->bytes ? history->bytes : 1,
                            .bytes = counted ? 0 : history->bytes,
                            .owners = owners_of(handles, history)};
}

void mark_late(struct finding *finding, const struct lt_scope_record *scope)
{
    finding->problem = LATE_RELEASE;
    if (scope->outcome == LT_FAILED || scope->outcome == LT_XFAILED)
        finding->excuse = "after a failed test, whose frames the runner keeps";
}

bool submit_handle(const struct handles *handles, struct history *history, struct finding *finding,
                   lt_ref scope, const char *remarks)
{
    const struct lt_handle_record *handle = history->record;
    struct lt_moment acquired = handle->acquired;

    acquired.scope = scope;
    history->reported =
        submit(handles->account, finding, handle->kind, &acquired,
               format("%s%s%s", how_acquired(handles->dump, handle->kind, handle->detail, acquired.call),
                      remarks, folded_text(&handles->folded, handle)));
    return history->reported != NULL;
}
