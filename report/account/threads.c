#include "account/threads.h"

#include <inttypes.h>
#include <limits.h>

#include "account/candidate.h"
#include "base/text.h"

enum {
    MAX_CHILDREN = 16
};

static const struct list no_stack;

static const struct history *subject_of(const struct account *account, uint64_t subject)
{
    const struct history *found = NULL;
    bool is_descriptor = subject <= INT_MAX;

    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *handle = history->record;

        if (subject && handle->state == LT_LIVE && handle->id == subject - is_descriptor &&
            (is_descriptor ? handle->kind == LT_FD : lt_kind_has(handle->kind, LT_LIBRARY_OBJECTS)))
            found = history;
    }
    return found;
}

static bool is_child(const struct lt_handle_record *handle, const struct lt_handle_record *parent)
{
    for (size_t i = 0; i < LT_MAX_PARENTS; i++)
        if (handle->state == LT_LIVE && handle->parents[i] == parent->serial)
            return true;
    return false;
}

/* A CQ's destroy waits until exactly as many events have been acknowledged as it had. */
static void add_surplus(const struct account *account, const struct lt_handle_record *cq,
                        struct pending_call *call, struct list *awaited)
{
    FOR_EACH(const struct lt_misuse_record *, misuse, account->dump->records[LT_MISUSE]) {
        if (misuse->state != LT_CONFIRMED || misuse->type != LT_ACKNOWLEDGED_SURPLUS ||
            misuse->id != cq->id || misuse->moment.time < cq->acquired.time)
            continue;
        list_add(awaited, format("its count of events to match, but %" PRIu64
                                 " more were acknowledged on it than it had",
                                 misuse->count));
        list_add(&call->related, related_at(account, "too many were acknowledged", &misuse->moment));
    }
}

static void add_children(const struct account *account, const struct lt_handle_record *parent,
                         struct pending_call *call)
{
    struct list awaited = {0};

    FOR_EACH(const struct history *, history, account->histories) {
        const struct lt_handle_record *child = history->record;
        bool is_awaited = lt_kind_parent_rule(child->kind) == LT_PARENT_WAITS;

        if (!is_child(child, parent) || lt_kind_parent_rule(child->kind) == LT_INDEPENDENT)
            continue;
        call->children++;
        if (is_awaited && awaited.count < MAX_CHILDREN)
            list_add(&awaited, child->flags & LT_COUNTED
                                   ? text_counted(child->bytes, "unacknowledged completion event")
                                   : format("%s to be acknowledged", child->detail));
        if (call->related.count < MAX_CHILDREN)
            list_add(&call->related,
                     related_handle(account, is_awaited ? "it waits for" : "it still had", child));
    }
    add_surplus(account, parent, call, &awaited);
    call->waits_for = awaited.count ? intern(text_join(&awaited, ", and for ")) : NULL;
}

static struct pending_call *describe_call(const struct account *account, const struct lt_pending_call *record)
{
    const struct history *subject = subject_of(account, record->subject);
    struct pending_call *call = NEW(struct pending_call);

    call->name = intern(record->name ? dump_string(account->dump, record->name) : "a call");
    call->stack = account_stack(account, record->stack);
    if (!subject)
        return call;
    call->subject =
        related_handle(account, subject->record->flags & LT_RELEASING ? "it was releasing" : "it was using",
                       subject->record);
    if (subject->record->flags & LT_RELEASING)
        add_children(account, subject->record, call);
    return call;
}

struct roster {
    struct list threads;
    struct map by_id;
};

static struct thread *thread_with(struct roster *roster, uint32_t id)
{
    struct thread *thread = MAP_OBJECT(&roster->by_id, id, struct thread);

    if (!thread->stack) {
        *thread = (struct thread){(int)id, .stack = &no_stack};
        list_add(&roster->threads, thread);
    }
    return thread;
}

static void add_calls(const struct account *account, struct roster *roster,
                      const struct lt_thread_record *record)
{
    struct thread *thread = thread_with(roster, record->id);

    for (uint32_t i = 0; i < record->depth; i++)
        list_add(&thread->calls, describe_call(account, &record->calls[i]));
    if (record->heap_call)
        list_add(&thread->calls, COPY((struct pending_call){intern(lt_heap_call_name(record->heap_call)),
                                                            .stack = &no_stack}));
}

static int rank(const struct thread *thread)
{
    int rank = thread->crashed ? 8 : thread->runs_test ? 2 : 0;

    FOR_EACH(const struct pending_call *, call, thread->calls)
        rank |= call->waits_for ? 7 : call->stack->count ? 4 : 1;
    return rank;
}

static int by_rank(const void *a, const void *b)
{
    return rank(b) - rank(a);
}

struct list threads_of(const struct account *account)
{
    const struct process *process = account->process;
    const struct lt_scope_record *scope = dump_record(account->dump, process_last_scope(process));
    struct roster roster = {0};

    FOR_EACH(const struct lt_thread_record *, record, account->dump->records[LT_THREAD])
        if (record->id && (record->depth || record->heap_call))
            add_calls(account, &roster, record);
    FOR_EACH(const struct lt_crash_record *, crash, account->dump->records[LT_CRASH]) {
        if (crash != process->ending.crash && !(crash->flags & LT_REQUESTED))
            continue;
        struct thread *thread = thread_with(&roster, crash->moment.thread);
        thread->stack = account_stack(account, crash->moment.stack);
        thread->crashed = crash == process->ending.crash;
    }
    FOR_EACH(const struct lt_waiting_record *, waiting, process->ending.waiting)
        thread_with(&roster, (uint32_t)waiting->thread)->state = intern(waiting->text);
    FOR_EACH(struct thread *, thread, roster.threads)
        thread->runs_test = thread->id == (scope ? (int)scope->thread : account->dump->header->pid);
    list_sort(&roster.threads, by_rank);
    return roster.threads;
}

const char *thread_text(const struct thread *thread)
{
    const char *waits_for = NULL;
    struct list names = {0};

    FOR_EACH(const struct pending_call *, call, thread->calls) {
        list_add(&names, call->name);
        waits_for = call->waits_for ? call->waits_for : waits_for;
    }
    if (!names.count)
        return thread->state ? thread->state : "in no tracked call";
    return format("in %s%s%s", text_join(&names, " > "),
                  waits_for       ? ", waiting for "
                  : thread->state ? ", "
                                  : "",
                  waits_for       ? waits_for
                  : thread->state ? thread->state
                                  : "");
}
