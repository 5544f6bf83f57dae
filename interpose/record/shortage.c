#include "record/shortage.h"

#include "core/index.h"
#include "core/ledger.h"
#include "record/largest.h"
#include "record/scope.h"
#include "record/usage.h"
#include "stack/context.h"

static struct lt_index recorded;

struct query {
    enum lt_kind wanted; /* LT_HEAP stands for all memory */
    bool by_scope;
};

static void add(const struct query *query, struct lt_holder holder)
{
    if (query->by_scope)
        holder = (struct lt_holder){holder.count, holder.bytes, .scope = holder.scope, .kind = query->wanted};
    lt_largest_add(holder);
}

static void count_record(const struct lt_record *record, void *context)
{
    const struct lt_heap_total_record *total = (const void *)record;
    const struct lt_handle_record *handle = (const void *)record;
    const struct query *query = context;

    if (record->type == LT_HEAP_TOTAL && query->wanted == LT_HEAP && total->live.count)
        add(query, (struct lt_holder){total->live.count, total->live.bytes, total->stack, total->scope,
                                      total->call, LT_HEAP});
    else if (record->type == LT_HANDLE && handle->state == LT_LIVE &&
             handle->kind == (query->wanted == LT_HEAP ? LT_MAPPING : query->wanted))
        add(query, (struct lt_holder){1, handle->bytes, handle->acquired.stack, handle->acquired.scope,
                                      handle->acquired.call, handle->kind});
}

/* What is held now may be gone by the time the dump is read, so the largest holders are copied into the
 * record. */
static void find_largest(struct query query, struct lt_holder *largest, size_t count)
{
    lt_ledger_visit(count_record, &query);
    lt_largest_take(largest, count);
}

static void read_figures(uint64_t figures[LT_FIGURES])
{
    static const struct {
        enum lt_figure figure;
        const char *path, *label;
        uint64_t unit;
    } files[] = {
        {LT_ADDRESS_SPACE, "/proc/self/status", "VmSize:", 1024},
        {LT_DATA, "/proc/self/status", "VmData:", 1024},
        {LT_PINNED, "/proc/self/status", "VmPin:", 1024},
        {LT_THREADS, "/proc/self/status", "Threads:", 1},
        {LT_COMMITTED, "/proc/meminfo", "Committed_AS:", 1024},
        {LT_COMMIT_LIMIT, "/proc/meminfo", "CommitLimit:", 1024},
        {LT_AVAILABLE, "/proc/meminfo", "MemAvailable:", 1024},
        {LT_OVERCOMMIT_MODE, "/proc/sys/vm/overcommit_memory", "", 1},
        {LT_MAP_COUNT_LIMIT, "/proc/sys/vm/max_map_count", "", 1},
        {LT_SYSTEM_FILE_LIMIT, "/proc/sys/fs/file-max", "", 1},
        {LT_CGROUP_TASK_LIMIT, "/sys/fs/cgroup/pids.max", "", 1},
    };

    for (size_t i = 0; i < LT_COUNT(files); i++)
        figures[files[i].figure] = lt_number_in(files[i].path, files[i].label) * files[i].unit;
    figures[LT_FILE_LIMIT] = lt_limit(RLIMIT_NOFILE, LT_UNKNOWN);
    figures[LT_ADDRESS_SPACE_LIMIT] = lt_limit(RLIMIT_AS, LT_UNKNOWN);
    figures[LT_DATA_LIMIT] = lt_limit(RLIMIT_DATA, LT_UNKNOWN);
    figures[LT_TASK_LIMIT] = lt_limit(RLIMIT_NPROC, LT_UNKNOWN);
    figures[LT_LOCKED_LIMIT] = lt_limit(RLIMIT_MEMLOCK, LT_UNKNOWN);
}

static bool is_shortage(enum lt_kind kind, int error)
{
    return (kind == LT_WATCH && error == ENOSPC) || error == ENOMEM || error == EMFILE || error == ENFILE ||
           error == EAGAIN;
}

static enum lt_kind what_is_short(enum lt_kind kind, int error)
{
    if (error == EMFILE || error == ENFILE)
        return LT_FD;
    if (kind == LT_TIMER || kind == LT_SHM || lt_kind_is_lasting(kind))
        return kind;
    return lt_kind_has(kind, LT_LIBRARY_OBJECTS) ? kind : LT_HEAP;
}

/* The interpreter's frames cannot always be walked when it maps memory. */
static lt_ref stack_for(enum lt_kind kind, uint64_t bytes)
{
    const struct lt_stack *stack;

    if (kind != LT_MAPPING && (kind != LT_HEAP || bytes >= LT_LARGE_BLOCK))
        return lt_stack_merged();
    stack = kind == LT_HEAP ? lt_stack_of_block(__builtin_frame_address(0), bytes) : lt_stack_native();
    return stack ? stack->ref : 0;
}

void lt_shortage(enum lt_kind kind, const char *call, int error, uint64_t bytes)
{
    static struct lt_shortage_record draft; /* under the lock; too large for a small stack */
    struct lt_shortage_record *earlier;
    struct lt_usage usage;

    if (!is_shortage(kind, error))
        return;
    struct lt_moment moment = (struct lt_moment){lt_now(), stack_for(kind, bytes), lt_scope_ref(),
                                                 lt_self_id(), lt_ledger_constant(call)};
    uint64_t key = lt_mix(lt_mix(lt_mix(0, moment.stack), moment.scope), (uint64_t)error) | 1;
    if (!lt_index_get(&recorded, key))
        usage = lt_usage_now(true);
    else
        usage = (struct lt_usage){0};
    lt_lock();
    if ((earlier = (struct lt_shortage_record *)lt_index_get(&recorded, key))) {
        earlier->count++;
    } else {
        draft = (struct lt_shortage_record){
            .moment = moment, .count = 1, .bytes = bytes, .usage = usage, .kind = kind, .error = error};
        read_figures(draft.figures);
        find_largest((struct query){what_is_short(kind, error), true}, draft.scopes, LT_COUNT(draft.scopes));
        find_largest((struct query){what_is_short(kind, error), false}, draft.sites, LT_COUNT(draft.sites));
        lt_index_put(&recorded, key, (uintptr_t)lt_ledger_append(LT_SHORTAGE, &draft, sizeof draft, NULL));
    }
    lt_unlock();
}

void lt_acquire_failed(enum lt_kind kind, const char *call, int error, uint64_t bytes)
{
    if (is_shortage(kind, error) && lt_enter()) {
        lt_shortage(kind, call, error, bytes);
        lt_leave();
    }
}

void lt_shortages_after_fork(void)
{
    lt_index_abandon(&recorded);
}
