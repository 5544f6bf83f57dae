#include "record/handle.h"

#include "core/ledger.h"
#include "core/pool.h"
#include "record/limits.h"
#include "record/owner.h"
#include "stack/context.h"

enum {
    LATEST = 32
};

static struct lt_handle_record **spare;
static size_t spare_count, spare_capacity;
static uint64_t last_serial;
/* Released, and kept for a while to show what came just before a crash. */
static struct lt_handle_record *latest[LATEST];
static size_t latest_count;

static struct lt_handle_record *unused_record(void)
{
    static const struct lt_handle_record blank;

    return spare_count ? spare[--spare_count] : lt_ledger_append(LT_HANDLE, &blank, sizeof blank, NULL);
}

static void join(struct lt_handle *handle, struct lt_scope *scope)
{
    handle->scope = scope;
    if (scope)
        DL_APPEND(scope->handles, handle);
}

static void leave_scope(struct lt_handle *handle)
{
    if (handle->scope)
        DL_DELETE(handle->scope->handles, handle);
    handle->scope = NULL;
}

struct lt_moment lt_moment_now(const char *call)
{
    return (struct lt_moment){lt_now(), call ? lt_stack_merged() : 0, lt_scope_ref(), lt_self_id(),
                              lt_ledger_constant(call)};
}

struct lt_handle_record *lt_handle_begin(struct lt_handle *handle, enum lt_kind kind, uint64_t id,
                                         struct lt_origin origin)
{
    return lt_handle_begin_in(lt_scope_current(), handle, kind, id, origin);
}

struct lt_handle_record *lt_handle_begin_in(struct lt_scope *scope, struct lt_handle *handle,
                                            enum lt_kind kind, uint64_t id, struct lt_origin origin)
{
    struct lt_handle_record *record = handle->record = unused_record();

    memset(&record->kind, 0, sizeof *record - offsetof(struct lt_handle_record, kind));
    record->kind = kind;
    record->serial = ++last_serial;
    record->id = id;
    record->thread_started = lt_self.started;
    record->acquired =
        (struct lt_moment){lt_now(), origin.stack, scope->ref, lt_self_id(), lt_ledger_constant(origin.call)};
    record->owner = lt_owner();
    join(handle, scope);
    lt_scope_count(scope, kind);
    return record;
}

struct lt_handle_record *lt_handle_begin_piece(struct lt_handle *handle, const struct lt_handle_record *model)
{
    struct lt_handle_record *record = handle->record = unused_record();

    memmove(&record->kind, &model->kind, sizeof *record - offsetof(struct lt_handle_record, kind));
    join(handle, lt_scope_by_ref(record->acquired.scope));
    return record;
}

void lt_handle_publish(struct lt_handle *handle)
{
    __atomic_store_n(&handle->record->state, LT_LIVE, __ATOMIC_RELEASE);
    lt_limits_charge(handle->record->kind, handle->record->bytes);
}

void lt_handle_describe_path(struct lt_handle_record *record, const char *path)
{
    struct lt_text text = lt_text_in(record->detail, sizeof record->detail);

    lt_text_path(&text, path);
}

static void recycle(struct lt_handle_record *record)
{
    struct lt_handle_record **larger = lt_grow(spare, &spare_capacity, spare_count + 1, sizeof(void *));

    __atomic_store_n(&record->state, LT_UNUSED, __ATOMIC_RELEASE);
    if (larger) {
        spare = larger;
        spare[spare_count++] = record;
    }
}

void lt_handle_discard(struct lt_handle *handle)
{
    recycle(handle->record);
    leave_scope(handle);
    handle->record = NULL;
}

static void keep_for_a_while(struct lt_handle_record *record)
{
    struct lt_handle_record **place = &latest[latest_count % LATEST];

    if (latest_count++ >= LATEST)
        recycle(*place);
    *place = record;
}

/* The interpreter unmaps memory at moments when its frames cannot be walked. */
static struct lt_moment moment_of_release(const struct lt_handle_record *record, const char *call)
{
    struct lt_moment moment = lt_moment_now(record->flags & LT_MEMORY ? NULL : call);
    const struct lt_stack *stack = call && record->flags & LT_MEMORY ? lt_stack_native() : NULL;

    if (stack) {
        moment.stack = lt_stack_ref(stack);
        moment.call = lt_ledger_constant(call);
    }
    return moment;
}

void lt_handle_release(struct lt_handle *handle, const char *call)
{
    struct lt_handle_record *record = handle->record;
    bool for_good = record->flags & (LT_OUTLIVED | LT_IN_EVENT);

    /* A library's own descriptors are not kept among the latest releases: one destroy may close dozens, and
     * push out the program's. */
    if (!for_good && record->owner && lt_owner() && !lt_kind_has(record->kind, LT_LIBRARY_OBJECTS)) {
        lt_handle_discard(handle);
        return;
    }
    if (!record->released.time)
        record->released = moment_of_release(record, call);
    __atomic_store_n(&record->state, LT_RELEASED, __ATOMIC_RELEASE);
    if (!for_good)
        keep_for_a_while(record);
    leave_scope(handle);
    handle->record = NULL;
}

void lt_handle_event(enum lt_event_type type, struct lt_handle_record *subject,
                     struct lt_handle_record *other, struct lt_moment moment, int error)
{
    struct lt_event_record event = {.subject = subject->serial,
                                    .other = other ? other->serial : 0,
                                    .moment = moment,
                                    .type = type,
                                    .error = error};

    subject->flags |= LT_IN_EVENT;
    if (other)
        other->flags |= LT_IN_EVENT;
    lt_ledger_append(LT_EVENT, &event, sizeof event, NULL);
}

void lt_handle_outlive(struct lt_handle *handle)
{
    if (handle->record->flags & (LT_RELEASING | LT_CLOSING))
        lt_handle_event(LT_CLOSE_BEGAN, handle->record, NULL, handle->record->released, 0);
    if (!(handle->record->flags & LT_MEMORY) && lt_kind_can_be_late(handle->record->kind))
        handle->record->flags |= LT_OUTLIVED;
    lt_series_add_handle(handle->scope->series, handle->record);
    leave_scope(handle);
}

uint64_t lt_last_serial(void)
{
    return last_serial;
}

void lt_handles_after_fork(void)
{
    spare_count = latest_count = 0;
}
