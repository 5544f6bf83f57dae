#include "account/inner.h"

#include "base/text.h"
#include "interpose/format/known.h"
#include "symbols/names.h"
#include "symbols/origin.h"

/* A library that lies beside a watched one, as under /opt, is taken to be one of its
 * dependencies, unless the program's side of the call runs through it too. */
static bool is_dependency(const struct dump *dump, const struct lt_module_record *module,
                          const uint64_t *callers, size_t count)
{
    const char *path = dump_string(dump, module->path);

    for (size_t i = 0; i < count; i++)
        if (dump_module(dump, callers[i]) == module)
            return false;
    FOR_EACH(const struct lt_module_record *, other, dump->records[LT_MODULE]) {
        const char *other_path = dump_string(dump, other->path);

        if (module_is_watched(dump, other) && strcmp(path_directory(other_path), path_directory(path)) == 0)
            return true;
    }
    return false;
}

struct role {
    bool known, of_program, maybe_of_program, keeps_own;
    enum lt_family passes_on; /* it makes this family's calls for the program, and all others for itself */
};

static const struct role *role_of(const struct dump *dump, const struct lt_module_record *module)
{
    static struct map roles;
    struct role *role = MAP_OBJECT(&roles, module, struct role);

    if (role->known)
        return role;
    const char *name = module_stem(dump_string(dump, module->path));
    *role = (struct role){
        true, module->flags & (LT_MODULE_PROGRAM | LT_MODULE_INTERPRETER | LT_MODULE_RUNS_SCRIPTS),
        origin_of_module(dump, module) == PROJECT && !module_is_watched(dump, module),
        module->flags & LT_MODULE_PLUGIN || lt_known(LT_BY_LIBRARY, name, LT_IS_UNHOOKED_ACQUIRER),
        lt_known(LT_BY_LIBRARY, name, LT_IS_CUDA_RUNTIME)  ? LT_FAMILY_CUDA
        : lt_known(LT_BY_LIBRARY, name, LT_IS_MPI_BINDING) ? LT_FAMILY_MPI
                                                           : LT_FAMILY_LIBC};
    return role;
}

/* Whose code acquired something, going by its stack. */
enum acquirer {
    UNDECIDED,
    THE_PROGRAM, /* perhaps in a callback */
    A_LIBRARY,
    A_KEEPER, /* a library whose acquisitions are its own even outside a tracked call */
};

static enum acquirer acquirer_in(const struct dump *dump, lt_ref stack, enum lt_family family)
{
    const uint64_t *frames;
    size_t count = dump_frames(dump, stack, &frames), inside = 0;

    while (inside < count && LT_FRAME_TAG(frames[inside]) != LT_FRAME_HOOK)
        inside++;
    for (size_t i = 0; i < inside; i++) {
        const struct lt_module_record *module = dump_module(dump, frames[i]);
        const struct role *role = module ? role_of(dump, module) : NULL;

        if (LT_FRAME_TAG(frames[i]) == LT_FRAME_PYTHON || (role && role->of_program))
            return THE_PROGRAM;
        if (role && (role->keeps_own || (role->passes_on != LT_FAMILY_LIBC && role->passes_on != family)))
            return A_KEEPER;
        if (role && role->maybe_of_program && !is_dependency(dump, module, frames + inside, count - inside))
            return THE_PROGRAM;
    }
    return A_LIBRARY;
}

bool inner_by_call(const struct dump *dump, lt_ref owner, lt_ref stack, lt_ref call)
{
    static struct map known[LT_FAMILY_COUNT];
    enum lt_family family =
        lt_known(LT_BY_FUNCTION, dump_string(dump, call), LT_IS_CUDA_CALL)  ? LT_FAMILY_CUDA
        : lt_known(LT_BY_FUNCTION, dump_string(dump, call), LT_IS_MPI_CALL) ? LT_FAMILY_MPI
                                                                            : LT_FAMILY_LIBC;
    const void *record = dump_record(dump, stack);
    enum acquirer *acquirer = MAP_OBJECT(&known[family], record, enum acquirer);

    if (!*acquirer)
        *acquirer = acquirer_in(dump, stack, family);
    return *acquirer == A_KEEPER || (owner && *acquirer == A_LIBRARY);
}

bool inner_by_stack(const struct dump *dump, lt_ref owner, lt_ref stack)
{
    return inner_by_call(dump, owner, stack, 0);
}

bool inner_handle(const struct dump *dump, const struct lt_handle_record *handle)
{
    return handle->flags & LT_TAKEN_OVER ||
           (!(handle->flags & LT_CALLED_BACK) &&
            inner_by_call(dump, handle->owner, handle->acquired.stack, handle->acquired.call));
}

static struct folded *folded_under(struct map *folded, lt_ref owner, lt_ref scope)
{
    const lt_ref key[] = {owner, scope};

    return MAP_OBJECT(folded, key, struct folded);
}

struct map folded_sum(const struct dump *dump, const struct list *handles)
{
    struct map folded = {0};

    FOR_EACH(const struct lt_handle_record *, handle, *handles) {
        if (handle->state != LT_LIVE || !handle->owner || !inner_handle(dump, handle))
            continue;
        struct folded *sum = folded_under(&folded, handle->owner, handle->acquired.scope);
        sum->descriptors += handle->kind == LT_FD;
        sum->objects += lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS);
        sum->bytes += handle->flags & LT_COUNTED ? 0 : handle->bytes;
    }
    FOR_EACH(const struct lt_heap_total_record *, total, dump->records[LT_HEAP_TOTAL])
        if (total->live.count && total->owner && inner_by_stack(dump, total->owner, total->stack))
            folded_under(&folded, total->owner, total->scope)->bytes += total->live.bytes;
    return folded;
}

const char *folded_text(const struct map *folded, const struct lt_handle_record *handle)
{
    const lt_ref key[] = {handle->acquired.stack, handle->acquired.scope};
    const struct folded *sum = MAP_GET(folded, key);
    struct list parts = {0};

    if (!sum || handle->state != LT_LIVE)
        return "";
    if (sum->objects)
        list_add(&parts, text_counted(sum->objects, "object"));
    if (sum->descriptors)
        list_add(&parts, text_counted(sum->descriptors, "descriptor"));
    if (sum->bytes)
        list_add(&parts, text_counted(sum->bytes, "byte"));
    return parts.count ? format("; inside it: %s", text_join(&parts, ", ")) : "";
}
