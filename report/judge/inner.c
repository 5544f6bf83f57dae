#include "judge/inner.h"

#include "base/text.h"
#include "symbols/origin.h"

static const char *directory_of(const char *path)
{
    return copy_text(path, (size_t)(base_name(path) - path));
}

/* A library that is installed beside a fabric library, as in a conda environment, is taken to be one of its
 * dependencies, unless the program's side of the call runs through it too. */
static bool is_dependency(const struct dump *dump, const struct lt_module_record *module,
                          const uint64_t *callers, size_t count)
{
    const char *path = dump_string(dump, module->path);
    const struct lt_module_record *other;

    for (size_t i = 0; i < count; i++)
        if (dump_module(dump, callers[i]) == module)
            return false;
    FOR_EACH(other, dump->records[LT_MODULE]) {
        const char *other_path = dump_string(dump, other->path);

        if (is_fabric_library(other_path) && strcmp(directory_of(other_path), directory_of(path)) == 0)
            return true;
    }
    return false;
}

static bool is_callback(const struct dump *dump, lt_ref stack)
{
    const uint64_t *frames;
    size_t count = dump_frames(dump, stack, &frames), inside = 0;

    while (inside < count && LT_FRAME_TAG(frames[inside]) != LT_FRAME_HOOK)
        inside++;
    for (size_t i = 0; i < inside; i++) {
        const struct lt_module_record *module = dump_module(dump, frames[i]);

        if (LT_FRAME_TAG(frames[i]) == LT_FRAME_PYTHON || (module && module->flags))
            return true;
        if (module && module_origin(dump, module) == PROJECT &&
            !is_fabric_library(dump_string(dump, module->path)) &&
            !is_dependency(dump, module, frames + inside, count - inside))
            return true;
    }
    return false;
}

bool is_inner(const struct dump *dump, lt_ref owner, lt_ref stack)
{
    static struct map known;
    static bool answers[] = {false, true};
    const void *record = dump_record(dump, stack);
    void **place;

    if (!owner)
        return false;
    place = map_place(&known, &record, sizeof record);
    if (!*place)
        *place = &answers[!is_callback(dump, stack)];
    return *(bool *)*place;
}

static struct folded *folded_under(struct map *folded, lt_ref owner, lt_ref scope)
{
    const lt_ref key[] = {owner, scope};

    return map_object(folded, key, sizeof key, sizeof(struct folded));
}

struct map fold_inner(const struct dump *dump)
{
    const struct lt_heap_total_record *total;
    const struct lt_handle_record *handle;
    struct map folded = {0};

    FOR_EACH(handle, dump->records[LT_HANDLE]) {
        struct folded *sum;

        if (handle->state != LT_LIVE || !is_inner(dump, handle->owner, handle->acquired.stack))
            continue;
        sum = folded_under(&folded, handle->owner, handle->acquired.scope);
        sum->descriptors += handle->kind == LT_FD;
        sum->objects += lt_kind_family(handle->kind) != LT_FAMILY_LIBC;
        sum->bytes += handle->bytes;
    }
    FOR_EACH(total, dump->records[LT_HEAP_TOTAL]) {
        struct folded *sum;

        if (!total->live.count || !is_inner(dump, total->owner, total->stack))
            continue;
        sum = folded_under(&folded, total->owner, total->scope);
        sum->bytes += total->live.bytes;
    }
    return folded;
}

const char *folded_text(const struct map *folded, const struct lt_handle_record *handle)
{
    const lt_ref key[] = {handle->acquired.stack, handle->acquired.scope};
    const struct folded *sum = map_get(folded, key, sizeof key);
    struct list parts = {0};

    if (!sum || handle->state != LT_LIVE)
        return "";
    if (sum->objects)
        list_add(&parts, counted(sum->objects, "object"));
    if (sum->descriptors)
        list_add(&parts, counted(sum->descriptors, "descriptor"));
    if (sum->bytes)
        list_add(&parts, counted(sum->bytes, "byte"));
    return parts.count ? format("; inside it: %s", join(&parts, parts.count, ", ")) : "";
}
