#include "account/inside.h"

#include "account/inner.h"
#include "interpose/format/known.h"
#include "symbols/origin.h"
#include "symbols/owner.h"

void inside_index(struct account *account)
{
    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;
        const uint64_t *frames;

        if (handle->state != LT_LIVE)
            continue;
        MAP_ADD(&account->live_stacks, handle->acquired.stack);
        if (lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS) &&
            dump_frames(account->dump, handle->acquired.stack, &frames)) {
            const uint64_t call[] = {handle->owner, frames[0]};

            MAP_ADD(&account->live_calls, call);
        }
    }
}

/* A resource has only the outermost call as its owner. So a descriptor that ibv_open_device() opens inside
 * fi_domain() is matched to its ibv_context by the frame that called the hook. */
bool inside_is_folded(const struct account *account, lt_ref owner, lt_ref stack)
{
    const uint64_t *frames;
    size_t count = dump_frames(account->dump, stack, &frames);

    for (size_t i = 0; i + 1 < count; i++) {
        const uint64_t call[] = {owner, frames[i + 1]};

        if (LT_FRAME_TAG(frames[i]) == LT_FRAME_HOOK && MAP_GET(&account->live_calls, call))
            return true;
    }
    return owner && MAP_GET(&account->live_stacks, owner);
}

static bool passes_through(const struct account *account, lt_ref stack, enum lt_known_trait trait)
{
    FOR_EACH(const struct frame *, frame, *account_stack(account, stack))
        if (lt_known(LT_BY_FUNCTION, frame->exported, trait))
            return true;
    return false;
}

/* The library that answers for an acquisition. That is the innermost one of the project's within the hooked
 * call, since a dependency may have handed the resource to it. Otherwise it is the innermost watched one. */
static const struct lt_module_record *answering_module(const struct account *account, lt_ref stack)
{
    const struct dump *dump = account->dump;
    const struct lt_module_record *found = NULL;
    const uint64_t *frames;
    size_t count = dump_frames(dump, stack, &frames);
    bool crosses_hooks = passes_through(account, stack, LT_IS_UNRECORDED_MAKER);

    for (size_t i = 0; i < count && (LT_FRAME_TAG(frames[i]) != LT_FRAME_HOOK || crosses_hooks); i++) {
        const struct lt_module_record *module = dump_module(dump, frames[i]);

        if (!module || origin_of_module(dump, module) == RUNTIME)
            continue;
        if (module_is_project(dump, module) &&
            (module_is_watched(dump, module) || !found || !module_is_watched(dump, found)))
            return module;
        if (!found || (!module_is_watched(dump, found) && module_is_watched(dump, module)))
            found = module;
    }
    return found;
}

const char *inside_project(const struct account *account, lt_ref stack)
{
    const struct lt_module_record *module = answering_module(account, stack);

    return module && module_is_project(account->dump, module)
               ? path_soname(dump_string(account->dump, module->path))
               : NULL;
}

bool inside_mark(const struct account *account, struct finding *finding, lt_ref stack)
{
    const struct lt_module_record *module = answering_module(account, stack);

    if (!module)
        return false;
    if (passes_through(account, stack, LT_IS_ALLOCATOR))
        return true;
    finding->inside = path_soname(dump_string(account->dump, module->path));
    if (!module_is_project(account->dump, module))
        finding->excuse = finding->problem == RETAINED ? EXCUSE_KEPT_BY_DEPENDENCY : EXCUSE_INSIDE_DEPENDENCY;
    return true;
}
