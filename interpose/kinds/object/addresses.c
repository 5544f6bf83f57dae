#include "kinds/object/addresses.h"

enum {
    MAX_VACANT = 4096
};

static struct lt_place *places, *vacant; /* the latter is a list, oldest first */
static size_t vacant_count;
static unsigned generation;

static struct lt_place *find_any(uintptr_t address)
{
    struct lt_place *place;

    HASH_FIND(hh, places, &address, sizeof address, place);
    return place;
}

struct lt_place *lt_place_find(uintptr_t address)
{
    struct lt_place *place = find_any(address);

    return place && place->generation == generation ? place : NULL;
}

bool lt_place_inherited(uintptr_t address)
{
    const struct lt_place *place = find_any(address);

    return place && place->generation != generation;
}

static void vacate(struct lt_place *place)
{
    struct lt_place *oldest = vacant;

    if (oldest && vacant_count == MAX_VACANT) {
        DL_DELETE(vacant, oldest);
        vacant_count--;
        HASH_DEL(places, oldest);
        lt_place_remember(oldest, NULL);
        lt_free(oldest, sizeof *oldest);
    }
    DL_APPEND(vacant, place);
    vacant_count++;
}

struct lt_place *lt_place_at(uintptr_t address)
{
    struct lt_place *place = find_any(address);

    if (place && place->generation == generation)
        return place;
    if (place)
        HASH_DEL(places, place);
    if (!(place = lt_alloc(sizeof *place)))
        return NULL;
    place->address = address;
    place->generation = generation;
    HASH_ADD(hh, places, address, sizeof address, place);
    if (!place->hh.tbl)
        return NULL;
    vacate(place);
    return place;
}

void lt_place_remember(struct lt_place *place, const struct lt_handle_record *record)
{
    if (!record) {
        lt_free(place->past, sizeof *place->past);
        place->past = NULL;
    } else if (place->past || (place->past = lt_alloc(sizeof *place->past))) {
        *place->past = *record;
    }
}

struct lt_name *lt_name_live(const struct lt_place *place)
{
    struct lt_name *name = place ? place->names : NULL;

    while (name && name->releaser)
        name = name->older;
    return name;
}

struct lt_name *lt_name_add(struct lt_place *place, struct lt_object *object)
{
    struct lt_name *name = lt_alloc(sizeof *name);

    if (!name)
        return NULL;
    if (!place->names) {
        DL_DELETE(vacant, place);
        vacant_count--;
    }
    *name = (struct lt_name){place, object, .older = place->names};
    return place->names = name;
}

void lt_name_remove(struct lt_name *name)
{
    struct lt_place *place = name->place;

    LL_DELETE2(place->names, name, older);
    lt_free(name, sizeof *name);
    if (!place->names)
        vacate(place);
}

void lt_names_after_fork(void)
{
    generation++;
    vacant = NULL;
    vacant_count = 0;
}
