#include "provoke/purpose.h"

#include <signal.h>

#include "base/text.h"

/* The allocator aborts when its heap is corrupt, which nobody meant. */
static bool was_in_the_allocator(const struct process *process)
{
    const struct lt_crash_record *crash = process->ending.crash;

    FOR_EACH(const struct lt_thread_record *, thread, process->dump->records[LT_THREAD])
        if (crash && thread->id == crash->moment.thread && thread->heap_call)
            return true;
    return false;
}

static bool runs_python(const struct process *process)
{
    FOR_EACH(const struct lt_module_record *, module, process->dump->records[LT_MODULE])
        if (module->flags & LT_MODULE_INTERPRETER)
            return true;
    return process->runs_scripts;
}

static bool exited_with_failure(const struct process *process)
{
    const struct lt_header *header = process->dump->header;

    return (header->end == LT_END_EXIT || header->end == LT_END_QUICK) && (header->status & 0xff) != 0;
}

/* __builtin_trap() raises one of the last two. An interpreter's main returns after an uncaught exception. */
bool process_ended_on_purpose(const struct process *process)
{
    int number = process->ending.crash ? process->ending.crash->signal : process->ending.signal;

    if (process->ending.type == CRASHED)
        return (number == SIGABRT && !was_in_the_allocator(process)) || number == SIGILL || number == SIGTRAP;
    return exited_with_failure(process) &&
           (!(process->dump->header->flags & LT_MAIN_RETURNED) || runs_python(process));
}

static bool has_ended(const struct process *process, const char *test)
{
    FOR_EACH(const struct lt_scope_record *, scope, process->dump->records[LT_SCOPE])
        if (scope->ended && intern(dump_string(process->dump, scope->name)) == test)
            return true;
    return false;
}

/* The project's frames, outermost first, up to the test's own. The first is not main's or the test's if that
 * made a tail call, or on another thread, or if the stack was cut. */
static struct list own_frames(const struct list *stack, bool *begins_at_top)
{
    struct list inward = {0}, outward = {0};

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->origin == RUNNER && outward.count) {
            *begins_at_top = true;
            break;
        }
        if (frame->origin == PROJECT) {
            list_add(&outward, frame);
            *begins_at_top = frame->python || text_compare(frame->name, "main") == 0;
        }
    }
    while (outward.count)
        list_add(&inward, outward.items[--outward.count]);
    return inward;
}

static bool is_same_call(const struct frame *a, const struct frame *b)
{
    return text_compare(a->name, b->name) == 0 && text_compare(a->file, b->file) == 0 && a->line == b->line &&
           (a->line || a->offset == b->offset);
}

/* Whether a function below main or the test was under way both for the acquisition and for the failed call.
 * Then that function had to release it. In
 *
 *     conn = conn_new();
 *     ASSERT_EQ(conn_send(conn), 0);
 *
 * there is none, and only the test could have. */
static bool shares_a_function(const struct list *acquired, const struct list *failed)
{
    bool a_is_top = true, b_is_top = true;
    struct list a = own_frames(acquired, &a_is_top), b = own_frames(failed, &b_is_top);

    if (a.count && b.count && !a_is_top && !b_is_top &&
        text_compare(((const struct frame *)a.items[0])->name, ((const struct frame *)b.items[0])->name) == 0)
        return true;
    /* Either stack may have been cut before it reached main. */
    if (a.count < 2 || b.count < 2)
        return false;
    for (size_t i = 0; i + 1 < b.count; i++)
        if (is_same_call(a.items[0], b.items[i]))
            return true;
    for (size_t i = 1; i + 1 < a.count; i++)
        if (is_same_call(a.items[i], b.items[0]))
            return true;
    return false;
}

enum excuse purpose_excuse(const struct finding *finding, const struct process *process,
                           const struct process *provoked, const struct provocation *call)
{
    bool test_has_ended = has_ended(process, finding->test);

    if (finding->problem == HANG)
        return process != provoked && provoked->ending.type != HUNG && exited_with_failure(provoked)
                   ? EXCUSE_PEER_ENDED
                   : NO_EXCUSE;
    if (finding->problem == CRASH)
        return process_ended_on_purpose(process) ? EXCUSE_ON_PURPOSE : NO_EXCUSE;
    if (!problem_is(finding->problem, IS_UNSETTLED))
        return NO_EXCUSE;
    if (!test_has_ended && process_ended_on_purpose(process))
        return EXCUSE_ON_PURPOSE;
    bool gave_up = test_has_ended && finding->outcome != LT_OUTCOME_UNKNOWN ? finding->outcome != LT_PASSED
                                                                            : exited_with_failure(process);
    return gave_up && (process != provoked || (finding->is_reachable && !test_has_ended) ||
                       !shares_a_function(finding->stack, call->stack))
               ? EXCUSE_GAVE_UP
               : NO_EXCUSE;
}
