#include "kernel/watch.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/dumps.h"
#include "load/trouble.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

__asm__(".pushsection .rodata\n.balign 8\nprobes: .incbin \"" LT_PROBES "\"\nprobes_end:\n.popsection");
extern const char probes[] __attribute__((visibility("hidden"))),
    probes_end[] __attribute__((visibility("hidden")));

enum {
    DEFAULT_BUFFER_MB = 64,
    LARGEST_BUFFER_MB = 2048,
    BATCH = 4096, /* events, after which the launcher must look to its signals and its timeout */
};

struct watch {
    struct bpf_object *object;
    struct list links;
    struct ring_buffer *buffer;
    struct tree tree;
    size_t taken;
};

bool bpf_is_built_in(void)
{
    return true;
}

static bool is_privileged(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{0}};
    uint64_t held, enough = UINT64_C(1) << CAP_BPF | UINT64_C(1) << CAP_PERFMON;

    syscall(SYS_capget, &header, sets);
    held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return held >> CAP_SYS_ADMIN & 1 || (held & enough) == enough;
}

/* Zero if the setting is wrong. */
static uint32_t buffer_size(void)
{
    const char *text = getenv("LEAKTRAIL_BPF_BUFFER");
    char *rest = "";
    unsigned long megabytes = text && *text ? strtoul(text, &rest, 10) : DEFAULT_BUFFER_MB;

    return *rest || megabytes > LARGEST_BUFFER_MB || megabytes & (megabytes - 1) ? 0
                                                                                 : (uint32_t)megabytes << 20;
}

static int take(void *context, void *event, size_t size)
{
    struct watch *watch = context;

    (void)size;
    tree_follow(&watch->tree, event);
    return ++watch->taken < BATCH ? 0 : -EAGAIN;
}

static struct bpf_map *map_named(const struct watch *watch, const char *name)
{
    return bpf_object__find_map_by_name(watch->object, name);
}

/* Returns NULL, or what failed, with errno set. */
static const char *load(struct watch *watch, const struct watch_state *state, uint32_t size)
{
    struct bpf_program *program = NULL;
    const uint32_t zero = 0;

    if (!getenv("LEAKTRAIL_BPF_DEBUG"))
        libbpf_set_print(NULL);
    if (!(watch->object = bpf_object__open_mem(probes, (uintptr_t)probes_end - (uintptr_t)probes, NULL)) ||
        bpf_map__set_max_entries(map_named(watch, "events"), size) || bpf_object__load(watch->object) ||
        bpf_map__update_elem(map_named(watch, "shared"), &zero, sizeof zero, state, sizeof *state, 0))
        return "the kernel refused the programs";
    if (!(watch->buffer = ring_buffer__new(bpf_map__fd(map_named(watch, "events")), take, watch, NULL)))
        return "the buffer could not be mapped";
    while ((program = bpf_object__next_program(watch->object, program))) {
        struct bpf_link *link = bpf_program__attach(program);

        if (!link)
            return format("the kernel refused to attach to %s", bpf_program__section_name(program));
        list_add(&watch->links, link);
    }
    return NULL;
}

static void unload(struct watch *watch)
{
    FOR_EACH(struct bpf_link *, link, watch->links)
        bpf_link__destroy(link);
    ring_buffer__free(watch->buffer);
    bpf_object__close(watch->object);
}

struct watch *watch_begin(const struct watched_run *run)
{
    const struct watch_state state = {.launcher = (uint64_t)getpid(),
                                      .pid_namespace = run->place->pid_namespace};
    struct watch *watch = NEW(struct watch);
    const char *failure;

    if (!buffer_size())
        trouble_note(run->launcher, LT_TROUBLE_NO_BPF, 0,
                     "LEAKTRAIL_BPF_BUFFER must be a number of megabytes that is a power of two, up to 2048");
    else if (!is_privileged())
        trouble_note(
            run->launcher, LT_TROUBLE_NO_BPF, 0,
            "it needs root, or CAP_BPF and CAP_PERFMON with kernel.perf_event_paranoid at 2 or less");
    else if (access(KERNEL_TYPES, R_OK) != 0)
        trouble_note(run->launcher, LT_TROUBLE_NO_BPF, errno, "it needs the kernel's BTF, in " KERNEL_TYPES);
    else if (!state.pid_namespace)
        trouble_note(run->launcher, LT_TROUBLE_NO_BPF, 0, "it needs /proc");
    else if (!(failure = load(watch, &state, buffer_size())))
        return watch;
    else
        trouble_note(run->launcher, LT_TROUBLE_NO_BPF, errno, failure);
    unload(watch);
    return NULL;
}

bool watch_collect(struct watch *watch)
{
    if (!watch)
        return false;
    watch->taken = 0;
    return ring_buffer__consume(watch->buffer) < 0;
}

void watch_end(struct watch *watch, const struct watched_run *run)
{
    uint64_t now = nanoseconds(CLOCK_MONOTONIC);
    struct watch_state state = {0};
    const uint32_t zero = 0;
    const char *error;

    if (!watch)
        return;
    /* A process that outlives the command may never stop sending. */
    while (watch_collect(watch) && watch->tree.latest <= now)
        continue;
    if (bpf_map__lookup_elem(map_named(watch, "shared"), &zero, sizeof zero, &state, sizeof state, 0))
        trouble_note(run->launcher, LT_TROUBLE_DROPPED, errno,
                     "its count of dropped events could not be read");
    else if (state.dropped)
        trouble_note(run->launcher, LT_TROUBLE_DROPPED, 0,
                     format("the kernel dropped %s, because the buffer was full",
                            text_counted(state.dropped, "event")));
    else if (state.unfollowed)
        trouble_note(run->launcher, LT_TROUBLE_DROPPED, 0,
                     format("more than %d processes ran at once", MAX_WATCHED));
    else if (!watch->tree.images.count)
        trouble_note(run->launcher, LT_TROUBLE_NO_BPF, 0, "the kernel did not report the command's start");
    unload(watch);
    /* With a close or an exec missing, what is known would give false findings. */
    if (!state.dropped && (error = tree_write_dumps(&watch->tree, run)))
        trouble_note(run->launcher, LT_TROUBLE_GROWTH, 0, error);
}
