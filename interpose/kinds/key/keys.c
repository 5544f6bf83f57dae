#include "kinds/key/keys.h"

#include "core/options.h"
#include "core/pool.h"
#include "os/image.h"
#include "record/globals.h"
#include "record/handle.h"
#include "stack/context.h"

struct key {
    unsigned number;
    uintptr_t place;
    unsigned in_globals; /* how often its number was among its creator's globals before, or UINT_MAX */
    struct lt_handle handle;
    UT_hash_handle hh;
};

static struct key *keys;

static void forget(unsigned number, const char *call)
{
    struct key *key;

    HASH_FIND(hh, keys, &number, sizeof number, key);
    if (!key)
        return;
    lt_handle_release(&key->handle, call);
    HASH_DEL(keys, key);
    lt_free(key, sizeof *key);
}

void lt_key_created(const unsigned *place, const char *call)
{
    struct key *key;

    if (!lt_kind_in(&lt_options.kinds, LT_TLS_KEY) || !lt_enter())
        return;
    struct lt_origin origin = {call, lt_stack_merged()};
    lt_lock();
    forget(*place, NULL);
    if ((key = lt_alloc(sizeof *key))) {
        *key = (struct key){*place, .place = (uintptr_t)place};
        struct lt_handle_record *record = lt_handle_begin(&key->handle, LT_TLS_KEY, *place, origin);
        LT_DESCRIBE(record, "key %u", *place);
        /* Searching is spared for the commonest case, a key that is made in its global. */
        key->in_globals =
            lt_dso_at(key->place) ? UINT_MAX : lt_count_in_globals(record, *place, sizeof *place);
        lt_handle_publish(&key->handle);
        HASH_ADD(hh, keys, number, sizeof key->number, key);
    }
    lt_leave_locked();
}

void lt_key_deleting(unsigned key, const char *call)
{
    if (lt_enter_locked()) {
        forget(key, call);
        lt_leave_locked();
    }
}

static bool is_copied(const struct key *key)
{
    return key->in_globals != UINT_MAX &&
           lt_count_in_globals(key->handle.record, key->number, sizeof key->number) > key->in_globals;
}

static bool is_kept(const struct key *key, const struct lt_reached *reached)
{
    const struct lt_handle_record *record = key->handle.record;

    return ((lt_dso_at(key->place) || reached->address(key->place)) &&
            lt_count_words(key->place, sizeof key->number, key->number, sizeof key->number)) ||
           is_copied(key) || reached->number(record, key->number, sizeof key->number);
}

/* Other variables take small values too. A copy of a key is made before its test ends. */
static void look_for_copies(const struct lt_scope *scope)
{
    for (struct key *key = keys; key; key = key->hh.next)
        if (key->handle.scope == scope && !is_copied(key))
            key->in_globals = UINT_MAX;
}

static void flag_kept(const struct lt_reached *reached)
{
    for (const struct key *key = keys; key; key = key->hh.next)
        if (is_kept(key, reached))
            key->handle.record->flags |= LT_REACHABLE;
}

static void after_fork(void)
{
    keys = NULL;
}

const struct lt_tracker lt_key_tracker = {
    .after_fork = after_fork,
    .at_scope_end = look_for_copies,
    .after_scan = flag_kept,
};
