/* Which stacks a dump's records refer to. A pack keeps only these. */
#include "load/dump.h"

struct visitor {
    const struct dump *dump;
    void (*visit)(void *, lt_ref, lt_ref);
    void *context;
};

static void at(const struct visitor *visitor, lt_ref stack, lt_ref call)
{
    const struct lt_stack_context_record context = dump_context(visitor->dump, stack);

    visitor->visit(visitor->context, context.stack, call);
    if (context.outer)
        visitor->visit(visitor->context, context.outer, 0);
    if (context.stack != stack)
        visitor->visit(visitor->context, stack, call);
}

static void at_moment(const struct visitor *visitor, const struct lt_moment *moment)
{
    at(visitor, moment->stack, moment->call);
}

static void at_block(const struct dump *dump, const struct visitor *visitor, lt_ref stack, lt_ref call)
{
    at(visitor, stack, call);
    at(visitor, dump_native_stack(dump, stack), call);
}

static void visit_resources(const struct dump *dump, const struct visitor *visitor)
{
    FOR_EACH(const struct lt_handle_record *, handle, dump->records[LT_HANDLE]) {
        if (handle->state == LT_UNUSED)
            continue;
        at_moment(visitor, &handle->acquired);
        at_moment(visitor, &handle->released);
        at(visitor, handle->owner, 0);
    }
    FOR_EACH(const struct lt_heap_total_record *, total, dump->records[LT_HEAP_TOTAL]) {
        if (!total->live.count && !total->lost.count && !total->reachable.count)
            continue;
        at_block(dump, visitor, total->stack, total->call);
        at(visitor, total->owner, 0);
    }
    FOR_EACH(const struct lt_misuse_record *, misuse, dump->records[LT_MISUSE]) {
        if (misuse->state == LT_DISMISSED)
            continue;
        at_block(dump, visitor, misuse->acquired.stack, misuse->acquired.call);
        at_moment(visitor, &misuse->earlier);
        at_moment(visitor, &misuse->moment);
        at(visitor, misuse->owner, 0);
        at(visitor, misuse->inside, 0);
    }
}

static void visit_passed_fds(const struct dump *dump, const struct visitor *visitor)
{
    FOR_EACH(const struct lt_passed_fd_record *, passed, dump->records[LT_PASSED_FD])
        if (passed->program)
            at(visitor, passed->moment.stack, 0);
    FOR_EACH(const struct passed_fd *, passed_fd, dump->passed_fds) {
        at(visitor, passed_fd->record->opening.stack, passed_fd->record->opening.call);
        at(visitor, passed_fd->record->opening.owner, 0);
    }
}

static void visit_growth(const struct dump *dump, const struct visitor *visitor)
{
    FOR_EACH(const struct lt_change_record *, change, dump->records[LT_CHANGE]) {
        at_block(dump, visitor, change->source.stack, change->call);
        at(visitor, change->source.owner, 0);
    }
    FOR_EACH(const struct lt_holding_record *, holding, dump->records[LT_HOLDING]) {
        at(visitor, holding->stack, 0);
        at(visitor, holding->global, 0);
        for (size_t i = 0; i < COUNT(holding->blocks); i++)
            at(visitor, holding->blocks[i], 0);
    }
    FOR_EACH(const struct lt_peak_record *, peak, dump->records[LT_PEAK])
        for (size_t i = 0; i < COUNT(peak->sites); i++)
            at(visitor, peak->sites[i].stack, peak->sites[i].call);
}

void dump_visit_stacks(const struct dump *dump, void (*visit)(void *, lt_ref, lt_ref), void *context)
{
    const struct visitor visitor = {dump, visit, context};

    visit_resources(dump, &visitor);
    visit_passed_fds(dump, &visitor);
    visit_growth(dump, &visitor);
    FOR_EACH(const struct lt_removal_record *, removal, dump->records[LT_REMOVAL])
        if (removal->key)
            at_moment(&visitor, &removal->moment);
    FOR_EACH(const struct lt_allowance_record *, allowance, dump->records[LT_ALLOWANCE])
        at(&visitor, allowance->stack, 0);
    FOR_EACH(const struct lt_site_record *, site, dump->records[LT_SITE])
        at_moment(&visitor, &site->moment);
    FOR_EACH(const struct lt_event_record *, event, dump->records[LT_EVENT])
        at_moment(&visitor, &event->moment);
    FOR_EACH(const struct lt_crash_record *, crash, dump->records[LT_CRASH])
        at_moment(&visitor, &crash->moment);
    FOR_EACH(const struct lt_thread_record *, thread, dump->records[LT_THREAD])
        for (uint32_t i = 0; i < thread->depth; i++)
            at(&visitor, thread->calls[i].stack, thread->calls[i].name);
    FOR_EACH(const struct lt_shortage_record *, shortage, dump->records[LT_SHORTAGE]) {
        at_block(dump, &visitor, shortage->moment.stack, shortage->moment.call);
        for (size_t i = 0; i < COUNT(shortage->sites); i++)
            at(&visitor, shortage->sites[i].stack, shortage->sites[i].call);
        for (size_t i = 0; i < COUNT(shortage->scopes); i++)
            at(&visitor, shortage->scopes[i].stack, shortage->scopes[i].call);
    }
}
