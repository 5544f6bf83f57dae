#include "kernel/tree.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "kernel/describe.h"

/* Stands in the table for a descriptor that the image started with. */
static struct resource inherited;

/* Unlike the rest of the command's memory, these are freed, since their number follows that of the calls. */
static struct resource *copy_of(const struct resource *model)
{
    struct resource *resource = memcpy(memory_resize(NULL, sizeof *model), model, sizeof *model);
    size_t size = model->snapshot ? sizeof *model->snapshot + model->snapshot->size : 0;

    if (size)
        resource->snapshot = memcpy(memory_resize(NULL, size), model->snapshot, size);
    return resource;
}

static struct resource *acquire(struct image *image, enum lt_kind kind, const struct event *event)
{
    struct resource *resource = copy_of(&(struct resource){
        .kind = kind,
        .id = event->head.values[0],
        .serial = ++image->serial,
        .acquired = event->head.time,
        .comparisons = image->comparisons,
        .call = event->head.call,
    });
    struct snapshot *snapshot = resource->snapshot = memory_resize(NULL, sizeof *snapshot + event->data_size);

    snapshot->loaded = image->loaded;
    snapshot->size = event->data_size;
    memcpy(snapshot->registers, event->registers, sizeof snapshot->registers);
    memcpy(snapshot->stack, event->data, event->data_size);
    return resource;
}

static void discard(struct resource *resource)
{
    free(resource->snapshot);
    free(resource);
}

static void keep(struct image *image, struct resource *resource)
{
    struct resource *kept = COPY(*resource);

    kept->trace = NEW(struct trace);
    if (resource->snapshot)
        snapshot_unwind(resource->snapshot, kept->trace);
    kept->snapshot = NULL;
    list_add(&image->kept, kept);
    discard(resource);
}

static struct resource **slot(struct image *image, size_t fd)
{
    if (fd >= image->slots) {
        size_t slots = 2 * fd + 16;

        image->descriptors = memory_resize(image->descriptors, slots * sizeof(void *));
        memset(image->descriptors + image->slots, 0, (slots - image->slots) * sizeof(void *));
        image->slots = slots;
    }
    return &image->descriptors[fd];
}

static void close_numbers(struct image *image, uint64_t first, uint64_t last, uint64_t time)
{
    for (uint64_t fd = first; fd <= last && fd < image->slots; fd++) {
        struct resource *resource = image->descriptors[fd];

        image->descriptors[fd] = NULL;
        if (!resource || resource == &inherited)
            continue;
        resource->released = time;
        if (image->ledger && resource->comparisons != image->comparisons)
            keep(image, resource);
        else
            discard(resource);
    }
}

static void open_number(struct image *image, const struct event *event)
{
    uint64_t fd = event->head.values[0];

    /* Redirecting a number does not take it from whoever handed it down. */
    if (*slot(image, fd) == &inherited && syscall_replaces_fd(event->head.call))
        return;
    close_numbers(image, fd, fd, event->head.time);
    struct resource *resource = acquire(image, LT_FD, event);
    resource_describe_fd(resource, event);
    image->comparisons += text_starts(event_path(event), "/proc/") && text_ends(event_path(event), "/fd");
    resource->comparisons = image->comparisons;
    *slot(image, fd) = resource;
    image->opened++;
}

static bool is_in_table(const struct event *event, size_t fd)
{
    return event->data[fd / 8] >> fd % 8 & 1;
}

static void inherit(struct image *image, const struct event *event)
{
    for (size_t fd = 0; fd < (size_t)event->data_size * 8; fd++)
        if (is_in_table(event, fd))
            *slot(image, fd) = &inherited;
}

/* The kernel's table has the last word: io_uring, for one, closes descriptors without a system call. */
static void compare_with_table(struct image *image, const struct event *event)
{
    for (size_t fd = 0; fd < (size_t)event->data_size * 8; fd++) {
        if (!is_in_table(event, fd))
            close_numbers(image, fd, fd, event->head.time);
        else if (!*slot(image, fd))
            *slot(image, fd) = copy_of(&(struct resource){.kind = LT_FD,
                                                          .id = fd,
                                                          .serial = ++image->serial,
                                                          .acquired = event->head.time,
                                                          .call = -1,
                                                          .detail = "a descriptor"});
    }
}

static uint64_t whole_pages(uint64_t size)
{
    uint64_t page = (uint64_t)getpagesize();

    return (size + page - 1) & -page;
}

/* Mappings that are newer than `serial` are left alone. */
static void unmap(struct image *image, uint64_t start, uint64_t size, uint64_t serial)
{
    uint64_t end = start + whole_pages(size);
    struct resource *mapping, *next;

    DL_FOREACH_SAFE(image->mappings, mapping, next) {
        uint64_t its_end = mapping->id + mapping->bytes;

        if (end <= start || its_end <= start || mapping->id >= end || mapping->serial > serial)
            continue;
        if (its_end > end) {
            struct resource *rest = copy_of(mapping);
            rest->id = end;
            rest->bytes = its_end - end;
            DL_PREPEND(image->mappings, rest);
        }
        if (mapping->id < start) {
            mapping->bytes = start - mapping->id;
        } else {
            DL_DELETE(image->mappings, mapping);
            discard(mapping);
        }
    }
}

static void map(struct image *image, const struct event *event)
{
    const __u64 address = event->head.values[0], size = event->head.values[1], flags = event->head.values[2],
                protection = event->head.values[3], offset = event->head.values[4];
    const char *path = event_path(event), *name = path_base(path);

    unmap(image, address, size, image->serial);
    if (protection & PROT_EXEC && event->path_size)
        image->loaded = loaded_add_mapping(image->loaded, path, address, offset);
    /* A ledger is first mapped under the name of its draft. */
    if (!image->ledger && flags & MAP_SHARED && text_ends(name, LT_SUFFIX ".new"))
        image->ledger = text_copy(name, strlen(name) - strlen(".new"));
    /* Only glibc's loader still passes this flag. */
    if (flags & MAP_DENYWRITE || lt_known(LT_BY_PATH, path, LT_IS_PART_OF_DESCRIPTOR) ||
        (image->ledger && text_starts(name, image->ledger)))
        return;
    struct resource *mapping = acquire(image, LT_MAPPING, event);
    mapping->bytes = whole_pages(size);
    resource_set_detail(mapping, flags & MAP_ANONYMOUS ? "shared anonymous memory" : path);
    mapping->path_hash = lt_hash(0, path, strlen(path));
    mapping->maps_runtime_data = lt_known(LT_BY_PATH, path, LT_IS_RUNTIME_OWNED);
    DL_APPEND(image->mappings, mapping);
    image->mapped++;
}

static uint64_t *remapping_of(struct image *image, const struct event_head *head)
{
    return MAP_OBJECT(&image->remappings, head->thread, uint64_t);
}

/* By now another thread may have mapped something at the old address. */
static void remap(struct image *image, const struct event_head *head)
{
    const __u64 old = head->values[0], old_size = head->values[1], address = head->values[2],
                size = head->values[3];
    uint64_t serial = *remapping_of(image, head);
    struct resource *mapping, *moved = NULL;

    DL_FOREACH(image->mappings, mapping)
        if (!moved && old - mapping->id < mapping->bytes && mapping->serial <= serial)
            moved = copy_of(mapping);
    if (!(head->values[4] & MREMAP_DONTUNMAP))
        unmap(image, old, old_size, serial);
    unmap(image, address, size, image->serial);
    if (!moved)
        return;
    moved->id = address;
    moved->bytes = whole_pages(size);
    DL_APPEND(image->mappings, moved);
}

void image_finish(struct image *image)
{
    struct resource *mapping, *next;

    for (size_t fd = 0; fd < image->slots; fd++)
        if (image->descriptors[fd] && image->descriptors[fd] != &inherited)
            keep(image, image->descriptors[fd]);
    DL_FOREACH_SAFE(image->mappings, mapping, next)
        keep(image, mapping);
    free(image->descriptors);
    image->descriptors = NULL;
    image->mappings = NULL;
    image->slots = 0;
}

static struct image *begin_image(struct tree *tree, struct image *parent, const struct event_head *head)
{
    struct image *image = NEW(struct image);

    if (parent) {
        *image = (struct image){parent,
                                .program = parent->program,
                                .path = parent->path,
                                parent->test,
                                .pid = parent->pid,
                                .parent_pid = parent->parent_pid,
                                .pid_namespace = parent->pid_namespace,
                                .loaded = parent->loaded};
        list_add(&parent->started, image);
    }
    image->began = head->time;
    list_add(&tree->images, image);
    return *MAP_PLACE(&tree->running, head->process) = image;
}

static void fork_image(struct tree *tree, const struct event *event)
{
    __u32 process = (__u32)event->head.values[0];
    struct image *parent = MAP_GET(&tree->running, process), *image = begin_image(tree, parent, &event->head);

    image->forked = true;
    image->parent_pid = parent ? parent->pid : getpid();
    image->pid = (int32_t)event->head.values[1];
    image->pid_namespace = event->head.values[2];
    inherit(image, event);
}

/* Only the start of a large environment is there. */
static const char *test_named_in(const struct event *event, const char *otherwise)
{
    static const char name[] = "LEAKTRAIL_TEST=";
    const char *end = event->data + event->data_size;

    for (const char *at = event->data, *zero; (zero = memchr(at, 0, (size_t)(end - at))); at = zero + 1)
        if (text_starts(at, name) && at[strlen(name)])
            return format("%.*s", LT_MAX_STRING, at + strlen(name));
    return otherwise;
}

static void execute(struct tree *tree, struct image *old, const struct event *event)
{
    struct image *image = begin_image(tree, old, &event->head);
    const struct code *program;

    old->end = LT_END_EXEC;
    old->ended = event->head.time;
    image_finish(old);
    image->path = format("%s", event_path(event));
    image->test = test_named_in(event, old->parent ? old->test : getenv("LEAKTRAIL_TEST"));
    image->program = program = code_open(image->path);
    image->loaded = program ? loaded_add(NULL, program, event->head.values[0] - program->entry) : NULL;
    if (program && program->loader)
        image->loaded = loaded_add(image->loaded, code_open(program->loader), event->head.values[1]);
}

static void end_process(struct tree *tree, struct image *image, const struct event *event)
{
    int status = (int)event->head.values[0];

    /* To the kernel exit and _exit are the same, and most forked children mean the second. */
    image->end = WIFSIGNALED(status) ? LT_END_NONE : image->forked ? LT_END_QUICK : LT_END_EXIT;
    image->status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    image->ended = event->head.time;
    compare_with_table(image, event);
    image_finish(image);
    *MAP_PLACE(&tree->running, event->head.process) = NULL;
}

static void follow_call(struct image *image, const struct event *event)
{
    const struct event_head *head = &event->head;

    switch (head->type) {
    case EVENT_INHERITS:
        inherit(image, event);
        break;
    case EVENT_OPENED:
        open_number(image, event);
        break;
    case EVENT_ADDRESS:
        if (head->values[0] < image->slots && image->descriptors[head->values[0]] &&
            image->descriptors[head->values[0]] != &inherited)
            resource_describe_address(image->descriptors[head->values[0]], event);
        break;
    case EVENT_CLOSED:
        close_numbers(image, head->values[0], head->values[1], head->time);
        break;
    case EVENT_MAPPED:
        map(image, event);
        break;
    case EVENT_UNMAPPED:
        unmap(image, head->values[0], head->values[1], image->serial);
        break;
    case EVENT_REMAPPING:
        *remapping_of(image, head) = image->serial;
        break;
    default:
        remap(image, head);
    }
}

void tree_follow(struct tree *tree, const struct event *event)
{
    struct image *image = MAP_GET(&tree->running, event->head.process);

    tree->latest = event->head.time;
    if (event->head.type == EVENT_FORKED)
        fork_image(tree, event);
    else if (image && event->head.type == EVENT_EXECUTED)
        execute(tree, image, event);
    else if (image && event->head.type == EVENT_ENDED)
        end_process(tree, image, event);
    else if (image)
        follow_call(image, event);
}
