/* The programs that run in the kernel. Each returns at once for a process outside the command's tree, and
 * none changes what a process does. */
#include <asm/unistd_64.h>
#include <linux/auxvec.h>
#include <linux/bpf.h>
#include <linux/close_range.h>
#include <linux/magic.h>
#include <linux/mman.h>

#include "kernel/bpf/types.h"
#include "kernel/events.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum {
    PAGE = 4096,
    MAX_COMPONENTS = 48,
    AUXILIARY_PAIRS = 20,
    SOCKET_ADDRESS = 128,
    SIGNAL_GROUP_EXIT = 4,
    MAX_ERRNO = 4095,
};

/* The kernel lends the helpers that read memory only to programs under a licence that is compatible with its
 * own. */
char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct watch_state);
} shared SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_WATCHED);
    __type(key, __u32);
    __type(value, __u32);
} tree SEC(".maps");

/* Tracepoints and kprobes run without preemption, so one for each processor is enough. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct event);
} scratch SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

static __always_inline void *only_value(void *map)
{
    __u32 zero = 0;

    return bpf_map_lookup_elem(map, &zero);
}

static __always_inline int is_watched(void)
{
    __u32 process = bpf_get_current_pid_tgid() >> 32;

    return bpf_map_lookup_elem(&tree, &process) != 0;
}

static __always_inline struct task_struct *current(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct event_head head_of(enum event_type type, long call)
{
    __u64 ids = bpf_get_current_pid_tgid();

    return (struct event_head){type, ids >> 32, (__u32)ids, call, bpf_ktime_get_ns(), {0}};
}

static __always_inline struct event *begin(enum event_type type, long call)
{
    struct event *event = only_value(&scratch);

    if (event) {
        event->head = head_of(type, call);
        event->path_size = event->data_size = 0;
    }
    return event;
}

/* The command looks at the buffer every few milliseconds, which costs the program less than waking it. */
static __always_inline void send_bytes(void *bytes, __u64 size)
{
    struct watch_state *state;

    if (bpf_ringbuf_output(&events, bytes, size, BPF_RB_NO_WAKEUP) && (state = only_value(&shared)))
        __sync_fetch_and_add(&state->dropped, 1);
}

static __always_inline void send(struct event *event)
{
    __u64 size = *(volatile __u32 *)&event->data_size;

    if (size <= EVENT_DATA)
        send_bytes(event, sizeof *event - EVENT_DATA + size);
}

static __always_inline void send_values(enum event_type type, __u64 first, __u64 second)
{
    struct event_head head = head_of(type, 0);

    head.values[0] = first;
    head.values[1] = second;
    send_bytes(&head, sizeof head);
}

static __always_inline void add_path(struct event *event, struct file *file)
{
    struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    struct vfsmount *inner = BPF_CORE_READ(file, f_path.mnt);
    const struct watch_state *state = only_value(&shared);
    __u64 offset = bpf_core_field_offset(struct mount, mnt);

    for (int i = 0; state && i < MAX_COMPONENTS; i++) {
        struct mount *mount = (struct mount *)((char *)inner - offset), *above;
        struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
        /* From memory each time, so that the verifier does not tell the ways to this point apart. */
        __u64 used = *(volatile __u32 *)&event->path_size;
        long size;

        if (used >= EVENT_PATH || ((__u64)dentry == state->root && (__u64)inner == state->root_mount))
            return;
        if (dentry == BPF_CORE_READ(inner, mnt_root)) {
            if ((above = BPF_CORE_READ(mount, mnt_parent)) == mount)
                return;
            dentry = BPF_CORE_READ(mount, mnt_mountpoint);
            inner = (struct vfsmount *)((char *)above + offset);
            continue;
        }
        size = bpf_probe_read_kernel_str(event->path + used, EVENT_NAME, BPF_CORE_READ(dentry, d_name.name));
        if (size <= 0)
            return;
        event->path_size += size;
        if (parent == dentry)
            return;
        dentry = parent;
    }
}

/* Up to the first page that cannot be read. */
static __always_inline void add_user_memory(struct event *event, __u64 address)
{
    __u64 first = PAGE - (address & (PAGE - 1));

    if (bpf_probe_read_user(event->data, first, (void *)address))
        return;
    event->data_size = first;
    for (__u64 at = first, i = 1; i < EVENT_DATA / PAGE; i++, at += PAGE) {
        if (bpf_probe_read_user(event->data + at, PAGE, (void *)(address + at)))
            return;
        event->data_size += PAGE;
    }
}

static __always_inline void add_stack(struct event *event, struct pt_regs *user)
{
    __u64 *to = event->registers;

    to[0] = BPF_CORE_READ(user, ax);
    to[1] = BPF_CORE_READ(user, dx);
    to[2] = BPF_CORE_READ(user, cx);
    to[3] = BPF_CORE_READ(user, bx);
    to[4] = BPF_CORE_READ(user, si);
    to[5] = BPF_CORE_READ(user, di);
    to[6] = BPF_CORE_READ(user, bp);
    to[REGISTER_SP] = BPF_CORE_READ(user, sp);
    to[8] = BPF_CORE_READ(user, r8);
    to[9] = BPF_CORE_READ(user, r9);
    to[10] = BPF_CORE_READ(user, r10);
    to[11] = BPF_CORE_READ(user, r11);
    to[12] = BPF_CORE_READ(user, r12);
    to[13] = BPF_CORE_READ(user, r13);
    to[14] = BPF_CORE_READ(user, r14);
    to[15] = BPF_CORE_READ(user, r15);
    to[REGISTER_PC] = BPF_CORE_READ(user, ip);
    add_user_memory(event, to[REGISTER_SP]);
}

static __always_inline void add_table(struct event *event, struct task_struct *task)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    __u64 size = BPF_CORE_READ(table, max_fds) / 8;

    barrier_var(size);
    if (size > EVENT_DATA)
        size = EVENT_DATA;
    event->data_size = bpf_probe_read_kernel(event->data, size, BPF_CORE_READ(table, open_fds)) ? 0 : size;
}

static __always_inline struct file *file_at(__u32 fd)
{
    struct task_struct *task = current();
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = 0;

    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
    return file;
}

static __always_inline void send_opened(__u32 fd, struct file *file, struct pt_regs *user)
{
    struct event *event = begin(EVENT_OPENED, BPF_CORE_READ(user, orig_ax));

    if (!event)
        return;
    event->head.values[0] = fd;
    event->head.values[1] = BPF_CORE_READ(file, f_path.dentry, d_sb, s_magic);
    if (event->head.values[1] == SOCKFS_MAGIC) {
        struct socket *socket = BPF_CORE_READ(file, private_data);

        event->head.values[2] = BPF_CORE_READ(socket, ops, family);
        event->head.values[3] = BPF_CORE_READ(socket, type);
    }
    add_path(event, file);
    add_stack(event, user);
    send(event);
}

static __always_inline void send_mapped(__u64 address, struct pt_regs *user)
{
    __u64 flags = BPF_CORE_READ(user, r10), size = BPF_CORE_READ(user, si);
    struct event *event;

    /* Only a scan could judge private anonymous memory. */
    if (flags & MAP_ANONYMOUS && (flags & MAP_TYPE) == MAP_PRIVATE) {
        if (flags & MAP_FIXED)
            send_values(EVENT_UNMAPPED, address, size);
        return;
    }
    if (!(event = begin(EVENT_MAPPED, __NR_mmap)))
        return;
    event->head.values[0] = address;
    event->head.values[1] = size;
    event->head.values[2] = flags;
    event->head.values[3] = BPF_CORE_READ(user, dx);
    event->head.values[4] = BPF_CORE_READ(user, r9);
    if (!(flags & MAP_ANONYMOUS))
        add_path(event, file_at(BPF_CORE_READ(user, r8)));
    add_stack(event, user);
    send(event);
}

static __always_inline void send_remapped(__u64 address, struct pt_regs *user)
{
    struct event_head head = head_of(EVENT_REMAPPED, __NR_mremap);

    head.values[0] = BPF_CORE_READ(user, di);
    head.values[1] = BPF_CORE_READ(user, si);
    head.values[2] = address;
    head.values[3] = BPF_CORE_READ(user, dx);
    head.values[4] = BPF_CORE_READ(user, r10);
    send_bytes(&head, sizeof head);
}

static __always_inline void send_address(long call, struct pt_regs *user)
{
    struct event *event = begin(EVENT_ADDRESS, call);
    __u64 size = (__u32)BPF_CORE_READ(user, dx);

    barrier_var(size);
    if (!event || size > SOCKET_ADDRESS ||
        bpf_probe_read_user(event->data, size, (void *)BPF_CORE_READ(user, si)))
        return;
    event->head.values[0] = (__u32)BPF_CORE_READ(user, di);
    event->data_size = size;
    send(event);
}

/* Every new descriptor passes through here, whichever system call or driver made it, except those of dup2. */
SEC("kprobe/fd_install")
int on_install(struct pt_regs *kernel)
{
    if (is_watched())
        send_opened(BPF_CORE_READ(kernel, di), (struct file *)BPF_CORE_READ(kernel, si),
                    (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    return 0;
}

/* A release is sent before it happens, since afterwards another thread may be first to report the same number
 * or address as its own. */
SEC("raw_tp/sys_enter")
int on_call(struct bpf_raw_tracepoint_args *context)
{
    struct pt_regs *user = (struct pt_regs *)context->args[0];
    long call = context->args[1];
    __u64 first, second;

    if ((call != __NR_close && call != __NR_close_range && call != __NR_munmap && call != __NR_mremap) ||
        !is_watched())
        return 0;
    first = BPF_CORE_READ(user, di);
    second = BPF_CORE_READ(user, si);
    if (call == __NR_close)
        send_values(EVENT_CLOSED, (__u32)first, (__u32)first);
    else if (call == __NR_close_range && !(BPF_CORE_READ(user, dx) & CLOSE_RANGE_CLOEXEC))
        send_values(EVENT_CLOSED, (__u32)first, (__u32)second);
    else if (call == __NR_munmap && first % PAGE == 0)
        send_values(EVENT_UNMAPPED, first, second);
    else if (call == __NR_mremap)
        send_values(EVENT_REMAPPING, 0, 0);
    return 0;
}

SEC("raw_tp/sys_exit")
int on_return(struct bpf_raw_tracepoint_args *context)
{
    struct pt_regs *user = (struct pt_regs *)context->args[0];
    __u64 result = context->args[1];
    long call;

    if (result >= (__u64)-MAX_ERRNO || !is_watched())
        return 0;
    call = BPF_CORE_READ(user, orig_ax);
    if ((call == __NR_dup2 || call == __NR_dup3) && (__u32)BPF_CORE_READ(user, di) != result)
        send_opened(result, file_at(result), user);
    else if (call == __NR_mmap)
        send_mapped(result, user);
    else if (call == __NR_mremap)
        send_remapped(result, user);
    else if (call == __NR_bind || call == __NR_connect)
        send_address(call, user);
    return 0;
}

/* The pid that the process knows itself by, and the namespace that it is from. */
static __always_inline __u64 own_pid(struct task_struct *task, __u64 *pid_namespace)
{
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    struct upid *own = (struct upid *)((char *)pid + bpf_core_field_offset(struct pid, numbers) +
                                       (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid));

    *pid_namespace = BPF_CORE_READ(own, ns, ns.inum);
    return BPF_CORE_READ(own, nr);
}

static __always_inline int starts_command(struct task_struct *parent, struct watch_state *state)
{
    __u64 pid_namespace;

    if (own_pid(parent, &pid_namespace) != state->launcher || pid_namespace != state->pid_namespace)
        return 0;
    state->launcher = 0;
    state->root = (__u64)BPF_CORE_READ(parent, fs, root.dentry);
    state->root_mount = (__u64)BPF_CORE_READ(parent, fs, root.mnt);
    return 1;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *parent = (struct task_struct *)context->args[0],
                       *child = (struct task_struct *)context->args[1];
    struct watch_state *state = only_value(&shared);
    __u32 process = BPF_CORE_READ(child, tgid);
    struct event *event;

    if (!state || process == (__u32)BPF_CORE_READ(parent, tgid) ||
        !(is_watched() || starts_command(parent, state)))
        return 0;
    if (bpf_map_update_elem(&tree, &process, &process, BPF_ANY))
        __sync_fetch_and_add(&state->unfollowed, 1);
    if (!(event = begin(EVENT_FORKED, 0)))
        return 0;
    event->head.values[0] = event->head.process;
    event->head.process = process;
    event->head.values[1] = own_pid(child, &event->head.values[2]);
    add_table(event, child);
    send(event);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(__attribute__((unused)) void *context)
{
    struct task_struct *task = current();
    struct event *event = is_watched() ? begin(EVENT_EXECUTED, 0) : 0;
    struct mm_struct *memory;
    __u64 *pairs, size;

    if (!event)
        return 0;
    memory = BPF_CORE_READ(task, mm);
    pairs = (__u64 *)event->data;
    bpf_core_read(pairs, sizeof *pairs * 2 * AUXILIARY_PAIRS, &memory->saved_auxv);
    for (int i = 0; i < AUXILIARY_PAIRS; i++, pairs += 2) {
        if (pairs[0] == AT_ENTRY)
            event->head.values[0] = pairs[1];
        if (pairs[0] == AT_BASE)
            event->head.values[1] = pairs[1];
    }
    add_path(event, BPF_CORE_READ(memory, exe_file));
    add_user_memory(event, BPF_CORE_READ(memory, env_start));
    size = BPF_CORE_READ(memory, env_end) - BPF_CORE_READ(memory, env_start);
    if (size < event->data_size)
        event->data_size = size;
    send(event);
    event->head.type = EVENT_INHERITS;
    add_table(event, task);
    send(event);
    return 0;
}

/* The descriptors are still open here. Two threads may both find that none is left, and only one can delete.
 */
SEC("raw_tp/sched_process_exit")
int on_exit(__attribute__((unused)) void *context)
{
    struct task_struct *task = current();
    __u32 process = bpf_get_current_pid_tgid() >> 32;
    struct event *event;

    if (!is_watched() || BPF_CORE_READ(task, signal, live.counter) || bpf_map_delete_elem(&tree, &process) ||
        !(event = begin(EVENT_ENDED, 0)))
        return 0;
    event->head.values[0] = BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT
                                ? BPF_CORE_READ(task, signal, group_exit_code)
                                : BPF_CORE_READ(task, exit_code);
    add_table(event, task);
    send(event);
    return 0;
}
