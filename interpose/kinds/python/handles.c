#include "kinds/python/handles.h"

#include "core/options.h"
#include "kinds/python/blocks.h"

struct entry {
    struct lt_handle handle;
    uint64_t serial;
    UT_hash_handle hh;
};

static struct entry *by_serial;

static struct entry *find(uint64_t serial)
{
    struct entry *entry;

    HASH_FIND(hh, by_serial, &serial, sizeof serial, entry);
    return entry;
}

uint64_t lt_python_handle_begin(struct lt_scope *scope, enum lt_kind kind, struct lt_origin origin)
{
    struct entry *entry = lt_kind_in(&lt_options.kinds, kind) ? lt_alloc(sizeof *entry) : NULL;

    if (!entry)
        return 0;
    struct lt_handle_record *record = lt_handle_begin_in(scope, &entry->handle, kind, 0, origin);
    entry->serial = record->id = record->serial;
    HASH_ADD(hh, by_serial, serial, sizeof entry->serial, entry);
    lt_handle_publish(&entry->handle);
    return entry->serial;
}

struct lt_handle_record *lt_python_handle(uint64_t serial)
{
    const struct entry *entry = find(serial);

    return entry ? entry->handle.record : NULL;
}

/* A test may run thousands of tasks, which must not push the other handles out of the latest releases. */
void lt_python_handle_release(uint64_t serial, const char *call)
{
    struct entry *entry = find(serial);

    if (!entry)
        return;
    if (entry->handle.record->flags & (LT_OUTLIVED | LT_IN_EVENT))
        lt_handle_release(&entry->handle, call);
    else
        lt_handle_discard(&entry->handle);
    HASH_DEL(by_serial, entry);
    lt_free(entry, sizeof *entry);
}

static void after_fork(void)
{
    by_serial = NULL;
    lt_python_blocks_after_fork();
}

const struct lt_tracker lt_python_tracker = {
    .lock = lt_python_blocks_lock,
    .unlock = lt_python_blocks_unlock,
    .after_fork = after_fork,
};
