#include "judge/examine.h"

#include "base/text.h"
#include "judge/completeness.h"
#include "judge/inner.h"
#include "judge/site.h"
#include "judge/threads.h"

enum {
    /* The ledger keeps this many releases, so no step is missing among the last so many. */
    TIMELINE = 32
};

struct holdings {
    const struct handles *handles;
    struct list held;
    struct map groups, by_history, counted_inner;
};

static struct finding *hold(struct holdings *holdings, enum lt_kind kind, const struct lt_moment *acquired,
                            const char *target)
{
    const struct account *account = holdings->handles->account;
    const struct list *stack = account_stack(account, acquired->stack);
    const struct site *site = site_of(stack, target);
    const char *test = account_test(account, acquired->scope);
    const uintptr_t key[] = {kind, (uintptr_t)test, (uintptr_t)site->text};
    struct finding *finding = map_object(&holdings->groups, key, sizeof key, sizeof *finding);

    if (!finding->site) {
        *finding = (struct finding){RETAINED,
                                    intern(lt_kind_name(kind)),
                                    test,
                                    .site = site,
                                    .stack = stack,
                                    .program = account->process->program,
                                    .pid = account->dump->header->pid,
                                    .runs = 1,
                                    .test_runs = 1};
        list_add(&holdings->held, finding);
    }
    return finding;
}

/* What is inside a resource is summed for all with its stack and scope, so it is added once. */
static uint64_t bytes_inside(struct holdings *holdings, const struct lt_handle_record *handle)
{
    const lt_ref key[] = {handle->acquired.stack, handle->acquired.scope};
    const struct folded *inside = map_get(&holdings->handles->folded, key, sizeof key);
    void **place = map_place(&holdings->counted_inner, key, sizeof key);

    return inside && !*place && (*place = holdings) ? inside->bytes : 0;
}

/* A library's own objects are listed too: they are often what a crash is about. */
static void hold_handle(struct holdings *holdings, const struct history *history)
{
    const struct handles *handles = holdings->handles;
    const struct lt_handle_record *handle = history->record;
    const struct history *parent = parent_of(handles, history);
    bool inner = is_inner_handle(handles->dump, handle);
    struct finding own = finding_for(handles, history), *finding, *above;
    const char *detail;

    if (handle->state != LT_LIVE || !lt_kind_in(&handles->dump->header->kinds, handle->kind) ||
        (inner && lt_kind_family(handle->kind) == LT_FAMILY_LIBC))
        return;
    finding = hold(holdings, handle->kind, &handle->acquired, handle->detail);
    detail =
        intern(format("%s%s%s", describe_handle(handles, handle), inner ? ", by a library for itself" : "",
                      handle->flags & (LT_RELEASING | LT_CLOSING) ? "; its release had begun" : ""));
    add_detail(finding, detail);
    finding->owners = own.owners;
    finding->count += own.count;
    finding->bytes += own.bytes + bytes_inside(holdings, handle);
    *map_place(&holdings->by_history, &history, sizeof(void *)) = finding;
    above = parent ? map_get(&holdings->by_history, &parent, sizeof(void *)) : NULL;
    if (above && !finding->under && !is_under(above, finding))
        finding->under = above;
}

static void hold_blocks(struct holdings *holdings, const struct lt_heap_total_record *total)
{
    const struct dump *dump = holdings->handles->dump;
    struct finding *finding;

    if (!total->live.count || total->live.count > INT64_MAX ||
        (total->owner && is_inner(dump, total->owner, total->stack)))
        return;
    finding =
        hold(holdings, LT_HEAP,
             &(struct lt_moment){.stack = total->stack, .scope = total->scope, .call = total->call}, "");
    add_detail(finding,
               intern(format("allocated by %s", total->call ? dump_string(dump, total->call) : "malloc")));
    finding->count += total->live.count;
    finding->bytes += total->live.bytes;
}

static int by_size(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return (a->count < b->count) - (a->count > b->count);
}

static struct list held_by(const struct handles *handles)
{
    struct holdings holdings = {.handles = handles};
    const struct lt_heap_total_record *total;
    const struct history *history;

    FOR_EACH(history, handles->histories)
        hold_handle(&holdings, history);
    FOR_EACH(total, handles->dump->records[LT_HEAP_TOTAL])
        hold_blocks(&holdings, total);
    list_sort(&holdings.held, by_size);
    return holdings.held;
}

struct moment {
    const char *action;
    const struct lt_handle_record *handle;
    const struct lt_moment *when;
};

static void add_moment(struct list *moments, const char *action, const struct lt_handle_record *handle,
                       const struct lt_moment *when)
{
    struct moment *moment = NEW(struct moment);

    *moment = (struct moment){action, handle, when};
    list_add(moments, moment);
}

static int by_time(const void *left, const void *right)
{
    const struct lt_moment *a = ((const struct moment *)left)->when,
                           *b = ((const struct moment *)right)->when;

    return (a->time > b->time) - (a->time < b->time);
}

static struct list timeline_of(const struct handles *handles)
{
    const struct history *history;
    struct list moments = {0}, steps = {0};

    FOR_EACH(history, handles->histories) {
        const struct lt_handle_record *handle = history->record;

        if (lt_kind_family(handle->kind) == LT_FAMILY_LIBC && is_inner_handle(handles->dump, handle))
            continue;
        add_moment(&moments, "acquired", handle, &handle->acquired);
        if (history->events[LT_RELEASE_FAILED])
            add_moment(&moments, "failed to release", handle, &history->events[LT_RELEASE_FAILED]->moment);
        if (handle->released.time)
            add_moment(&moments, handle->state == LT_LIVE ? "began to release" : "released", handle,
                       &handle->released);
    }
    list_sort(&moments, by_time);
    for (size_t i = moments.count > TIMELINE ? moments.count - TIMELINE : 0; i < moments.count; i++) {
        const struct moment *moment = moments.items[i];
        struct step *step = NEW(struct step);

        *step = (struct step){*related_at(handles->account, moment->action, moment->when),
                              (double)(int64_t)(moment->when->time - handles->dump->header->started) / 1e9,
                              (int)moment->when->thread};
        step->what.kind = intern(lt_kind_name(moment->handle->kind));
        step->what.detail = intern(moment->handle->detail);
        list_add(&steps, step);
    }
    return steps;
}

struct autopsy *examine(const struct handles *handles, const struct list *findings)
{
    const struct process *process = handles->account->process;
    struct autopsy *autopsy = NEW(struct autopsy);
    const struct finding *finding;
    struct map seen = {0};

    *autopsy = (struct autopsy){
        .program = process->program,
        .pid = handles->dump->header->pid,
        .rank = dump_place(handles->dump)->rank,
        .end = intern(ending_text(process)),
        .test = account_test(handles->account, last_scope(process)),
        .cut_short = was_cut_short(process),
        .is_test_process = is_test_process(process) && !handles->account->is_bystander,
        .incomplete = trouble_text(handles->dump->header),
        .threads = threads_of(handles),
        .timeline = timeline_of(handles),
        .held = held_by(handles),
    };
    FOR_EACH(finding, *findings) {
        void **place = map_place(&seen, &finding, sizeof(void *));

        if (!*place && finding->problem >= OUTLIVED_PARENT && finding->problem != CRASH &&
            finding->problem != HANG && finding->problem != RETAINED)
            list_add(&autopsy->misuse, *place = (void *)finding);
    }
    return autopsy;
}
