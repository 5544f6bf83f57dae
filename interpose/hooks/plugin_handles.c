/* The part of plugin.h that is about single handles. */
#include "core/ledger.h"
#include "hooks/plugin.h"
#include "kinds/fd/table.h"
#include "kinds/python/handles.h"
#include "stack/context.h"

/* The ledger knows a constant by its address, and the adapter's strings come and go. */
static const char *constant_for(const char *call)
{
    static const char *const calls[] = {"create_task", "ThreadPoolExecutor", "ProcessPoolExecutor",
                                        "shutdown"};

    for (size_t i = 0; i < LT_COUNT(calls); i++)
        if (strcmp(call, calls[i]) == 0)
            return calls[i];
    return NULL;
}

uint64_t leaktrail_python_acquired(uint64_t id, const char *kind, const char *call)
{
    struct lt_scope *scope;
    uint64_t serial = 0;

    if (!lt_enter())
        return 0;
    lt_ref stack = lt_stack_with_outer_frames(lt_stack_in_python());
    lt_lock();
    if ((scope = id ? lt_scope_by_id(id) : lt_scope_current()) && scope->ref)
        serial = lt_python_handle_begin(
            scope, strcmp(kind, lt_kind_name(LT_PY_TASK)) == 0 ? LT_PY_TASK : LT_PY_EXECUTOR,
            (struct lt_origin){constant_for(call), stack});
    lt_leave_locked();
    return serial;
}

void leaktrail_python_released(uint64_t resource, const char *call)
{
    if (lt_enter_locked()) {
        lt_python_handle_release(resource, constant_for(call));
        lt_leave_locked();
    }
}

void leaktrail_python_abandoned(const char *kind, uint64_t resource)
{
    if (!lt_enter_locked())
        return;
    const struct lt_descriptor *descriptor = lt_fd_in(&lt_fds, resource);
    struct lt_handle_record *record = strcmp(kind, lt_kind_name(LT_FD)) != 0 ? lt_python_handle(resource)
                                      : descriptor                           ? descriptor->handle.record
                                                                             : NULL;
    if (record && record->kind == LT_FD)
        lt_fd_describe(record);
    if (record && !(record->kind == LT_FD && record->flags & LT_IN_EVENT))
        lt_handle_event(LT_ABANDONED, record, NULL, lt_moment_now(NULL), 0);
    lt_leave_locked();
}

void leaktrail_python_served(int fd)
{
    if (!lt_enter_locked())
        return;
    const struct lt_descriptor *descriptor = lt_fd_in(&lt_fds, (uint64_t)fd);
    if (descriptor && descriptor->handle.record)
        descriptor->handle.record->flags |= LT_SERVED;
    lt_leave_locked();
}

size_t leaktrail_python_handles(uint64_t id, struct lt_sought *handles, size_t limit)
{
    const struct lt_scope *scope;
    const struct lt_handle *handle;
    size_t count = 0;

    if (!lt_enter_locked())
        return 0;
    DL_FOREACH((scope = lt_scope_by_id(id)) ? scope->handles : NULL, handle) {
        const struct lt_handle_record *record = handle->record;

        if (count < limit && !(record->flags & LT_MEMORY) && !record->owner)
            handles[count++] =
                (struct lt_sought){record->id, lt_kind_name(record->kind), record->acquired.stack, 0};
    }
    lt_leave_locked();
    return count;
}

void leaktrail_python_describe(uint64_t id, const struct lt_sought *sought, const char *text)
{
    const struct lt_scope *scope;
    const struct lt_handle *handle;

    if (!lt_enter_locked())
        return;
    DL_FOREACH((scope = lt_scope_by_id(id)) ? scope->handles : NULL, handle)
        if (handle->record->id == sought->id && strcmp(lt_kind_name(handle->record->kind), sought->kind) == 0)
            LT_DESCRIBE(handle->record, "%s", text);
    lt_leave_locked();
}

void leaktrail_python_held_by(uint64_t id, const struct lt_sought *sought, const char *path, const char *file,
                              unsigned flags)
{
    const struct lt_scope *scope;

    if (!lt_enter_locked())
        return;
    if ((scope = lt_scope_by_id(id))) {
        struct lt_holding_record holding = {.stack = sought->stack,
                                            .scope = scope->ref,
                                            .type = sought->type,
                                            .flags = flags,
                                            .path = *path ? lt_ledger_string(path) : 0,
                                            .file = *file ? lt_ledger_string(file) : 0};

        lt_ledger_append(LT_HOLDING, &holding, sizeof holding, NULL);
    }
    lt_leave_locked();
}
