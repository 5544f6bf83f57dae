#include "kinds/fd/cloexec.h"

#include "core/ledger.h"
#include "core/options.h"
#include "kinds/fd/table.h"

/* glibc's struct __spawn_action, which no installed header has. It has only ever gained types. */
struct spawn_action {
    enum {
        CLOSE,
        DUP2,
        OPEN,
        CHDIR,
        FCHDIR,
        CLOSEFROM
    } type;
    union {
        struct {
            int fd, target;
        };
        void *largest[3];
    };
};

struct start {
    const char *call, *program;
    const posix_spawn_file_actions_t *actions;
    int32_t vfork_child; /* the pid of a vfork child, or zero */
    struct lt_moment moment;
};

static int32_t vfork_child(void)
{
    return lt_in_vfork_child() ? lt_pid() : 0;
}

void lt_cloexec_intended(unsigned first, unsigned last)
{
    struct lt_descriptor *descriptor;

    if (last <= STDERR_FILENO || !lt_enter_memory_briefly())
        return;
    int32_t pid = vfork_child();
    lt_lock();
    /* One that no hook saw opened is not in the table yet. */
    if (first == last && !pid && (descriptor = lt_fd_entry(first)) && descriptor->state == LT_FD_CLOSED)
        descriptor->state = LT_FD_UNCONFIRMED;
    for (size_t fd = first; (descriptor = lt_fd_next(&fd)) && fd <= last; fd++) {
        descriptor->intended |= !pid;
        descriptor->intended_by = pid;
    }
    lt_leave_locked();
}

void lt_cloexec_queried(int fd)
{
    if (fd <= STDERR_FILENO || !(lt_self.vfork_state || lt_fds.older) || !lt_enter_memory_locked())
        return;
    const struct lt_descriptor *descriptor = lt_fd_in(&lt_fds, (size_t)fd);
    bool of_parent = vfork_child() || (descriptor && descriptor->state == LT_FD_INHERITED);
    lt_leave_locked();
    if (of_parent)
        lt_cloexec_intended((unsigned)fd, (unsigned)fd);
}

/* Whether the actions close it, replace it, or pass it on purpose. */
static bool is_dealt_with(const posix_spawn_file_actions_t *actions, int fd)
{
    for (int i = 0; actions && i < actions->__used; i++) {
        const struct spawn_action *action = (const struct spawn_action *)actions->__actions + i;

        if ((action->type <= OPEN && action->fd == fd) || (action->type == DUP2 && action->target == fd) ||
            (action->type == CLOSEFROM && action->fd <= fd))
            return true;
    }
    return false;
}

/* Follows a descriptor back through forks to the process that opened it. Returns false if it came from before
 * this program, or was meant to pass. One that the parent's table lacked was opened where no hook saw it. */
static bool trace(size_t fd, struct lt_passed_fd_record *draft)
{
    for (const struct lt_fd_table *table = &lt_fds; table; table = table->older) {
        const struct lt_descriptor *descriptor = lt_fd_in(table, fd);

        if (descriptor && descriptor->intended)
            return false;
        if (descriptor && descriptor->state == LT_FD_INHERITED)
            continue;
        draft->opening = descriptor ? descriptor->opening : (struct lt_fd_origin){0};
        draft->opener_started = table->started;
        draft->opener_pid = table->pid;
        return true;
    }
    return false;
}

static bool passes(const struct start *start, const struct lt_descriptor *descriptor, int fd)
{
    return !is_dealt_with(start->actions, fd) &&
           !(start->vfork_child && descriptor->intended_by == start->vfork_child) && lt_survives_exec(fd);
}

/* popen closes the streams of earlier calls in its child. */
static bool is_closed_by_popen(const struct start *start, const struct lt_passed_fd_record *draft)
{
    return strcmp(start->call, "popen") == 0 && draft->opener_pid == lt_fds.pid &&
           draft->opening.call == lt_ledger_constant("popen");
}

/* A vfork child takes no stack, since its own may be tiny, and no thread id, which would be cached in the
 * parent's thread. */
static struct lt_moment moment_of(const struct start *start)
{
    if (!start->vfork_child)
        return lt_moment_now(start->call);
    return (struct lt_moment){
        .time = lt_now(), .scope = lt_scope_ref(), .call = lt_ledger_constant(start->call)};
}

static void record(struct start *start, struct lt_descriptor *descriptor, struct lt_passed_fd_record *draft)
{
    static struct lt_handle_record described; /* under the lock */
    lt_ref program = lt_ledger_string(lt_readable((uintptr_t)start->program) ? start->program : "a program");

    if (!start->moment.time)
        start->moment = moment_of(start);
    draft->moment = start->moment;
    described.id = (uint64_t)draft->fd;
    *described.detail = '\0';
    lt_fd_describe(&described);
    memcpy(draft->detail, described.detail, sizeof draft->detail);
    if (descriptor->passed) {
        draft->head = descriptor->passed->head;
        *descriptor->passed = *draft;
    } else {
        descriptor->passed = lt_ledger_append(LT_PASSED_FD, draft, sizeof *draft, NULL);
    }
    __atomic_store_n(&descriptor->passed->program, program, __ATOMIC_RELEASE);
}

uint64_t lt_cloexec_check(const char *call, const char *program, const posix_spawn_file_actions_t *actions)
{
    static struct lt_passed_fd_record draft; /* under the lock */
    struct start start = {call, program, actions, 0, {0}};
    struct lt_descriptor *descriptor;

    if (!lt_kind_in(&lt_options.kinds, LT_FD) || !lt_enter_memory())
        return 0;
    start.vfork_child = vfork_child();
    lt_lock();
    /* Look for descriptors that no hook saw. An exec has just done so, and a vfork child must not change its
     * parent's table. */
    if (!start.vfork_child && strcmp(call, "exec") != 0)
        lt_fds_add_open(LT_FD_UNCONFIRMED);
    for (size_t fd = STDERR_FILENO + 1; (descriptor = lt_fd_next(&fd)); fd++) {
        /* Only the first program is recorded, so that the ledger does not grow with each. */
        if ((descriptor->passed && descriptor->passed->program) || !trace(fd, &draft) ||
            !passes(&start, descriptor, (int)fd) || is_closed_by_popen(&start, &draft))
            continue;
        draft.fd = (int32_t)fd;
        record(&start, descriptor, &draft);
    }
    lt_leave_locked();
    return start.moment.time;
}

void lt_cloexec_retract(uint64_t attempt)
{
    struct lt_descriptor *descriptor;

    if (!attempt || !lt_enter_memory_locked())
        return;
    for (size_t fd = 0; (descriptor = lt_fd_next(&fd)); fd++)
        if (descriptor->passed && descriptor->passed->moment.time == attempt)
            descriptor->passed->program = 0;
    lt_leave_locked();
}
