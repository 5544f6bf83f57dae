#include "kernel/dumps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "kernel/describe.h"
#include "kernel/draft.h"
#include "load/load.h"
#include "symbols/origin.h"

static void add_handle(struct draft *draft, const struct image *image, const struct resource *resource,
                       uint64_t serial, lt_ref scope)
{
    struct lt_handle_record handle = {
        .state = LT_LIVE,
        .kind = resource->kind,
        .serial = serial,
        .id = resource->id,
        .bytes = resource->bytes,
        .acquired = {.time = resource->acquired, .scope = scope, .thread = (uint32_t)image->pid},
    };

    handle.acquired.stack = draft_stack(draft, image, resource->trace);
    handle.acquired.call = draft_string(draft, syscall_name(resource->call));
    memcpy(handle.detail, resource->detail, sizeof handle.detail);
    draft_add(draft, LT_HANDLE, &handle, sizeof handle);
}

/* Go ends by a raw system call, so even when it is linked dynamically the preload cannot finish its dump.
 * Without its table of functions, the runtime's descriptors would pass for the program's. */
static bool is_for_kernel_alone(const struct image *image)
{
    if (image->forked)
        return image->parent && is_for_kernel_alone(image->parent);
    return image->program && (image->program->is_go ? image->program->go != NULL : !image->ledger);
}

static struct lt_kind_set visible_kinds(void)
{
    const char *list = getenv("LEAKTRAIL_KINDS");
    struct lt_kind_set kinds = {{0}}, selected;

    if (!lt_kinds_parse(&selected, list && *list ? list : "*"))
        kinds.bits[0] = selected.bits[0] & (1U << LT_FD | 1U << LT_MAPPING);
    return kinds;
}

static struct lt_header header_for(const struct image *image, const struct lt_header *launcher)
{
    struct lt_header header = {
        .version = LT_FORMAT_VERSION,
        .size = sizeof header,
        .used = sizeof header,
        .run = launcher->run,
        .started = image->began,
        .ended = image->ended,
        .wall_clock = launcher->wall_clock + (image->began - launcher->started),
        .kinds = visible_kinds(),
        .pid = image->pid,
        .parent_pid = image->parent_pid,
        .flags = LT_FROM_KERNEL | (image->forked ? LT_FORKED : 0),
        .end = image->end,
        .status = image->status,
    };

    memcpy(header.magic, LT_MAGIC, sizeof header.magic);
    memcpy(header.host, launcher->host, sizeof header.host);
    return header;
}

static const char *write_whole(const struct image *image, const struct watched_run *run, const char *path)
{
    const struct lt_header header = header_for(image, run->launcher);
    const struct lt_tally_record tallies[] = {{.count = image->opened, .kind = LT_FD},
                                              {.count = image->mapped, .kind = LT_MAPPING}};
    struct lt_location_record place = *run->place;
    struct draft draft = draft_from(&header);

    place.pid_namespace = image->pid_namespace;
    draft_add(&draft, LT_LOCATION, &place, sizeof place);
    lt_ref program = draft_string(&draft, image->path);
    lt_ref test = draft_string(&draft, image->test);
    ((struct lt_header *)draft.bytes)->program = program;
    ((struct lt_header *)draft.bytes)->test = test;
    for (size_t i = 0; i < COUNT(tallies); i++)
        draft_add(&draft, LT_TALLY, &tallies[i], sizeof *tallies);
    FOR_EACH(const struct image *, next, image->started) {
        const struct lt_spawn_record spawn = {.time = next->began,
                                              .type = next->forked ? LT_SPAWN_FORK : LT_SPAWN_PROGRAM,
                                              .pid = next->pid,
                                              .program = next->forked ? 0 : draft_string(&draft, next->path)};

        draft_add(&draft, LT_SPAWN, &spawn, sizeof spawn);
    }
    /* Between fork and exec, a child only arranges descriptors for the next program. */
    if (!(image->forked && image->end == LT_END_EXEC))
        FOR_EACH(const struct resource *, resource, image->kept)
            if (!resource->released && !resource_is_runtimes(image, resource))
                add_handle(&draft, image, resource, resource->serial, 0);
    return draft_save(&draft, path);
}

/* The preload found it by a comparison, at the time that it gives for the acquisition. */
static const struct resource *descriptor_behind(const struct list *with_its_number, uint64_t found)
{
    FOR_EACH(const struct resource *, resource, *with_its_number)
        if (resource->acquired <= found && (!resource->released || resource->released >= found))
            return resource;
    return NULL;
}

static struct list *with_number(struct map *descriptors, uint64_t number)
{
    return MAP_OBJECT(descriptors, number, struct list);
}

/* One that has an owner is part of that, wherever it was opened. */
static bool lacks_stack(const struct lt_handle_record *handle)
{
    return handle->state != LT_UNUSED && handle->kind == LT_FD && !handle->acquired.stack && !handle->owner;
}

static void give_stacks(struct draft *draft, const struct image *image, const struct dump *dump)
{
    struct map descriptors = {0};

    FOR_EACH(const struct resource *, resource, image->kept)
        if (resource->kind == LT_FD)
            list_add(with_number(&descriptors, resource->id), resource);
    FOR_EACH(const struct lt_handle_record *, handle, dump->records[LT_HANDLE]) {
        struct lt_handle_record amended = *handle;
        const struct resource *resource;

        if (!lacks_stack(handle) ||
            !(resource = descriptor_behind(with_number(&descriptors, handle->id), handle->acquired.time)))
            continue;
        amended.acquired.stack = draft_stack(draft, image, resource->trace);
        amended.acquired.call = draft_string(draft, syscall_name(resource->call));
        if (resource_is_runtimes(image, resource))
            amended.state = LT_UNUSED;
        memcpy(draft_at(draft, dump_ref(dump, handle)), &amended, sizeof amended);
    }
}

/* The project's code made the system call itself, or through libc's syscall(). What libc and installed
 * libraries map for themselves passes the hooks by too, and is theirs. */
static bool is_unhooked_mapping(const struct image *image, const struct resource *resource)
{
    const struct trace_step *step = resource->trace->steps, *end = step + resource->trace->count;

    if (resource->kind != LT_MAPPING || resource_is_runtimes(image, resource))
        return false;
    step += step < end && lt_known(LT_BY_FILE_NAME, trace_step_module(step), LT_IS_LIBC);
    if (step == end || !step->in || trace_step_in_preload(step) ||
        lt_known(LT_BY_FILE_NAME, trace_step_module(step), LT_IS_RAW_MAPPER))
        return false;
    return step->in->code == image->program || !lt_known(LT_BY_PATH, step->in->code->path, LT_IS_SYSTEM);
}

static lt_ref scope_at(const struct dump *dump, uint64_t time)
{
    lt_ref innermost = 0;

    FOR_EACH(const struct lt_scope_record *, scope, dump->records[LT_SCOPE])
        if (scope->began <= time && (!scope->ended || scope->ended >= time))
            innermost = dump_ref(dump, scope);
    return innermost;
}

static bool is_recorded(const struct dump *dump, const struct resource *mapping)
{
    FOR_EACH(const struct lt_handle_record *, handle, dump->records[LT_HANDLE])
        if (handle->state == LT_LIVE && handle->kind == LT_MAPPING &&
            handle->id < mapping->id + mapping->bytes && mapping->id < handle->id + handle->bytes)
            return true;
    return false;
}

static void add_mappings(struct draft *draft, const struct image *image, const struct dump *dump)
{
    const uint64_t unused_serials = UINT64_C(1) << 62;

    FOR_EACH(const struct resource *, resource, image->kept)
        if (is_unhooked_mapping(image, resource) && !is_recorded(dump, resource))
            add_handle(draft, image, resource, unused_serials + resource->serial,
                       scope_at(dump, resource->acquired));
}

static bool lacks_something(const struct image *image, const struct dump *dump)
{
    FOR_EACH(const struct lt_handle_record *, handle, dump->records[LT_HANDLE])
        if (lacks_stack(handle))
            return true;
    FOR_EACH(const struct resource *, resource, image->kept)
        if (is_unhooked_mapping(image, resource))
            return true;
    return false;
}

/* A dump that cannot be read is left for judging to report. */
static const char *complete(const struct image *image, const char *path)
{
    struct list dumps = dumps_load(&LIST_OF(path), NULL, &(struct result){0});
    const struct dump *dump;

    if (!dumps.count || !lacks_something(image, dump = dumps.items[0]))
        return NULL;
    struct draft draft = draft_from(dump->header);
    give_stacks(&draft, image, dump);
    add_mappings(&draft, image, dump);
    return draft_save(&draft, path);
}

const char *tree_write_dumps(const struct tree *tree, const struct watched_run *run)
{
    const char *error = NULL;

    FOR_EACH(struct image *, image, tree->images) {
        const char *ledger = image->ledger ? format("%s/%s", run->directory, image->ledger) : NULL,
                   *failure = NULL;

        image_finish(image);
        /* One that is elsewhere belongs to a run inside this one. */
        if (!visible_kinds().bits[0] ||
            (ledger && (!text_starts(image->ledger, run->id) || access(ledger, F_OK))))
            continue;
        if (is_for_kernel_alone(image))
            failure = write_whole(image, run,
                                  ledger ? ledger
                                         : format("%s/%s-%d-%" PRIx64 LT_SUFFIX, run->directory, run->id,
                                                  image->pid, image->began));
        else if (ledger && image->ended && image->kept.count)
            failure = complete(image, ledger);
        error = error ? error : failure;
    }
    return error;
}
