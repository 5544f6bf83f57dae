#include "kinds/object/addresses.h"

enum {
    MAX_VACANT = 4096
};

static struct lt_address *entries, *vacant; /* the latter is a list, oldest first */
static size_t vacant_count;
static unsigned generation;

static struct lt_address *find_any(uintptr_t address)
{
    struct lt_address *entry;

    HASH_FIND(hh, entries, &address, sizeof address, entry);
    return entry;
}

struct lt_address *lt_address_find(uintptr_t address)
{
    struct lt_address *entry = find_any(address);

    return entry && entry->generation == generation ? entry : NULL;
}

bool lt_address_inherited(uintptr_t address)
{
    const struct lt_address *entry = find_any(address);

    return entry && entry->generation != generation;
}

static void vacate(struct lt_address *entry)
{
    struct lt_address *oldest = vacant;

    if (oldest && vacant_count == MAX_VACANT) {
        DL_DELETE(vacant, oldest);
        vacant_count--;
        HASH_DEL(entries, oldest);
        lt_address_remember(oldest, NULL);
        lt_free(oldest, sizeof *oldest);
    }
    DL_APPEND(vacant, entry);
    vacant_count++;
}

struct lt_address *lt_address_add(uintptr_t address)
{
    struct lt_address *entry = find_any(address);

    if (entry && entry->generation == generation)
        return entry;
    if (entry)
        HASH_DEL(entries, entry);
    if (!(entry = lt_alloc(sizeof *entry)))
        return NULL;
    entry->address = address;
    entry->generation = generation;
    HASH_ADD(hh, entries, address, sizeof address, entry);
    if (!entry->hh.tbl)
        return NULL;
    vacate(entry);
    return entry;
}

void lt_address_remember(struct lt_address *entry, const struct lt_handle_record *record)
{
    if (!record) {
        lt_free(entry->past, sizeof *entry->past);
        entry->past = NULL;
    } else if (entry->past || (entry->past = lt_alloc(sizeof *entry->past))) {
        *entry->past = *record;
    }
}

struct lt_alias *lt_alias_live(const struct lt_address *entry)
{
    struct lt_alias *alias = entry ? entry->aliases : NULL;

    while (alias && alias->releaser)
        alias = alias->older;
    return alias;
}

struct lt_alias *lt_alias_add(struct lt_address *entry, struct lt_object *object)
{
    struct lt_alias *alias = lt_alloc(sizeof *alias);

    if (!alias)
        return NULL;
    if (!entry->aliases) {
        DL_DELETE(vacant, entry);
        vacant_count--;
    }
    *alias = (struct lt_alias){entry, object, .older = entry->aliases};
    return entry->aliases = alias;
}

void lt_alias_remove(struct lt_alias *alias)
{
    struct lt_address *entry = alias->entry;

    LL_DELETE2(entry->aliases, alias, older);
    lt_free(alias, sizeof *alias);
    if (!entry->aliases)
        vacate(entry);
}

void lt_addresses_after_fork(void)
{
    generation++;
    vacant = NULL;
    vacant_count = 0;
}
