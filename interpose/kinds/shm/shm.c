#include "kinds/shm/shm.h"

#include "core/ledger.h"
#include "core/options.h"
#include "core/pool.h"
#include "format/ipc.h"
#include "record/handle.h"
#include "stack/context.h"

enum {
    OWN_REMOVALS = 32,
    FEW = 64,
};

struct object {
    uint64_t key;
    struct lt_handle handle;
    struct lt_ipc_record *record;
    struct object *next; /* among the spare ones */
    UT_hash_handle hh;
};

static struct object *objects, *spare;
static size_t count_after_reconciling;
/* Another process may have created an object under the same name meanwhile. So the latest removals of our own
 * objects are recorded too, for the command to match. */
static struct lt_removal_record *own_removals[OWN_REMOVALS];
static size_t own_removal_count;

static bool enter(void)
{
    return lt_kind_in(&lt_options.kinds, LT_SHM) && lt_enter();
}

/* glibc ignores leading slashes. */
static void fill_name(struct lt_ipc_name *name, struct lt_ipc_target target)
{
    *name = (struct lt_ipc_name){lt_ipc_space(lt_ipc_kernel, target.type), target.type, target.number, ""};
    if (target.name)
        lt_format(name->text, sizeof name->text, "%s%s", target.prefix,
                  target.name + strspn(target.name, "/"));
}

static struct object *find(uint64_t key)
{
    struct object *object;

    HASH_FIND(hh, objects, &key, sizeof key, object);
    return object;
}

static void release(struct object *object, const char *call)
{
    __atomic_store_n(&object->record->serial, 0, __ATOMIC_RELEASE);
    lt_handle_release(&object->handle, call);
    HASH_DEL(objects, object);
    LL_PREPEND(spare, object);
}

/* Releases what another process has removed. */
static void release_removed(void)
{
    struct object *object, *next;

    HASH_ITER(hh, objects, object, next)
        if (lt_ipc_is_gone(lt_ipc_kernel, &object->record->name, &object->handle.record->bytes))
            release(object, NULL);
    count_after_reconciling = HASH_COUNT(objects);
}

static struct object *unused_object(void)
{
    static const struct lt_ipc_record blank;
    struct object *object = spare;

    if (object)
        spare = object->next;
    else if ((object = lt_alloc(sizeof *object)))
        object->record = lt_ledger_append(LT_IPC, &blank, sizeof blank, NULL);
    return object;
}

static void describe(struct lt_handle_record *record, struct lt_ipc_target target, const char *noun)
{
    struct lt_text detail =
        LT_DESCRIBE(record, target.name ? "%s /" : "%s with id %u", noun, (unsigned)target.number);

    if (target.name)
        lt_text_path(&detail, target.name + strspn(target.name, "/"));
}

void lt_ipc_created(struct lt_ipc_target target, const char *noun, const char *call, lt_ref stack,
                    uint64_t began, uint64_t bytes)
{
    struct object *object, *earlier;

    if (!enter())
        return;
    if (!stack)
        stack = lt_stack_merged();
    lt_lock();
    /* A process that only creates objects, for others to remove, must not grow without end. */
    if (HASH_COUNT(objects) >= FEW + 2 * count_after_reconciling)
        release_removed();
    if ((object = unused_object())) {
        fill_name(&object->record->name, target);
        object->key = lt_ipc_key(&object->record->name);
        if ((earlier = find(object->key)))
            release(earlier, NULL);
        struct lt_handle_record *record =
            lt_handle_begin(&object->handle, LT_SHM, object->key, (struct lt_origin){call, stack});
        record->acquired.time = began;
        record->bytes = bytes;
        describe(record, target, noun);
        lt_handle_publish(&object->handle);
        __atomic_store_n(&object->record->serial, record->serial, __ATOMIC_RELEASE);
        HASH_ADD(hh, objects, key, sizeof object->key, object);
    }
    lt_leave_locked();
}

static void record_removal(uint64_t key, struct lt_moment moment, bool own)
{
    struct lt_removal_record removal = {.key = key, .moment = moment}, *record = NULL,
                             **place = own ? &own_removals[own_removal_count % OWN_REMOVALS] : &record;

    if (!own || own_removal_count++ < OWN_REMOVALS) {
        *place = lt_ledger_append(LT_REMOVAL, &removal, sizeof removal, NULL);
        return;
    }
    __atomic_store_n(&(*place)->key, 0, __ATOMIC_RELEASE);
    (*place)->moment = moment;
    __atomic_store_n(&(*place)->key, key, __ATOMIC_RELEASE);
}

void lt_ipc_removed(struct lt_ipc_target target, const char *call)
{
    static struct lt_ipc_name name; /* under the lock */
    uint64_t bytes;

    if (!enter())
        return;
    struct lt_moment moment = lt_moment_now(call);
    lt_lock();
    fill_name(&name, target);
    uint64_t key = lt_ipc_key(&name);
    struct object *object = find(key);
    /* Another thread may already have created and recorded a new object with this name. That one stays. */
    if (!object || lt_ipc_is_gone(lt_ipc_kernel, &name, &bytes) ||
        object->handle.record->acquired.thread == lt_self_id()) {
        record_removal(key, moment, object != NULL);
        if (object) {
            object->handle.record->released = moment;
            release(object, call);
        }
    }
    lt_leave_locked();
}

/* Most paths are ruled out without a system call. /run/shm is a common link to the directory. */
bool lt_is_in_shm_directory(int directory, const char *path)
{
    static _Atomic uint64_t wanted;
    size_t length = strrchr(path, '/') ? (size_t)(strrchr(path, '/') + 1 - path) : 0;
    char parent[128];

    if (length >= sizeof parent - 1)
        return false;
    memcpy(mempcpy(parent, path, length), ".", 2);
    if (parent[strspn(parent, "./")] && !strstr(parent, "shm"))
        return false;
    if (!wanted)
        wanted = lt_ipc_space(lt_ipc_kernel, LT_SHM_FILE);
    return wanted && lt_file_identity(lt_ipc_kernel, directory, parent) == wanted;
}

void lt_ipc_unlinked(int directory, const char *path, const char *call)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    int saved_errno = errno;
    bool counts = *lt_recording && lt_is_in_shm_directory(directory, path);

    errno = saved_errno;
    if (counts)
        lt_ipc_removed((struct lt_ipc_target){LT_SHM_FILE, LT_SHM_DIRECTORY, name, 0}, call);
}

static void after_fork(void)
{
    objects = spare = NULL;
    count_after_reconciling = own_removal_count = 0;
}

const struct lt_tracker lt_shm_tracker = {
    .after_fork = after_fork,
    .reconcile = release_removed,
};
