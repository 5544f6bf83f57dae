#include "lineage/ending.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/constants.h"
#include "base/text.h"

/* What other ledgers say about each process. */
struct witnesses {
    const struct lineage *lineage;
    struct map kills, waits; /* lists of records, by process */
};

static struct list *about(const struct witnesses *witnesses, struct map *map, const struct dump *dump,
                          int32_t pid)
{
    const uint64_t key[] = {dump->header->run, (uintptr_t)MAP_GET(&witnesses->lineage->pid_spaces, dump),
                            (uint64_t)pid};

    return MAP_OBJECT(map, key, struct list);
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

/* Zero if nobody saw it killed. A pid may be used again, so the first report after its start counts. */
static int fatal_signal(struct witnesses *witnesses, const struct process *process)
{
    const struct lt_header *header = process->dump->header, *launcher = process->launcher;
    const struct list *kills = about(witnesses, &witnesses->kills, process->dump, header->pid);
    const struct lt_killed_child_record *first = NULL;

    if (header->status > 0 && header->status < NSIG)
        return header->status;
    if (launcher && launcher->end != LT_END_NONE)
        return WIFSIGNALED(launcher->status) ? WTERMSIG(launcher->status) : 0;
    FOR_EACH(const struct lt_killed_child_record *, kill, *kills)
        if (kill->time >= header->started && (!first || kill->time < first->time))
            first = kill;
    return first ? first->signal : 0;
}

/* The first crash that the process did not survive; or else, if it died of SIGABRT, the last that was
 * handled. */
static const struct lt_crash_record *crash_in(const struct dump *dump, int number)
{
    const struct lt_crash_record *handled = NULL;

    FOR_EACH(const struct lt_crash_record *, crash, dump->records[LT_CRASH]) {
        if (!(crash->flags & (LT_REQUESTED | LT_HANDLED)))
            return crash;
        if (crash->flags & LT_HANDLED && number == SIGABRT)
            handled = crash;
    }
    return handled;
}

static struct ending ending_of(struct witnesses *witnesses, const struct process *process)
{
    const struct lt_header *header = process->dump->header, *launcher = process->launcher;
    int number = header->end == LT_END_NONE ? fatal_signal(witnesses, process) : 0;
    struct ending ending = {ENDED, number, crash_in(process->dump, number),
                            *about(witnesses, &witnesses->waits, process->dump, header->pid)};

    if (header->end == LT_END_EXEC)
        return (struct ending){ENDED, .crash = NULL};
    if (is_fault(number) || (ending.crash && ending.crash->flags & LT_EXITED))
        ending.type = CRASHED;
    else if ((launcher && launcher->flags & LT_TIMED_OUT) ||
             (ending.waiting.count && header->end == LT_END_NONE))
        ending.type = HUNG;
    else if (header->end == LT_END_NONE)
        ending.type = number ? KILLED : process->dump->is_live ? RUNNING : VANISHED;
    if (ending.type == RUNNING)
        ending.waiting = process->dump->live_threads;
    if (ending.type != CRASHED)
        ending.crash = NULL;
    return ending;
}

void endings_find(struct lineage *lineage)
{
    struct witnesses witnesses = {.lineage = lineage};

    FOR_EACH(const struct dump *, dump, lineage->dumps) {
        FOR_EACH(const struct lt_killed_child_record *, kill, dump->records[LT_KILLED_CHILD])
            list_add(about(&witnesses, &witnesses.kills, dump, kill->pid), kill);
        FOR_EACH(const struct lt_waiting_record *, wait, dump->records[LT_WAITING])
            list_add(about(&witnesses, &witnesses.waits, dump, wait->pid), wait);
    }
    FOR_EACH(struct process *, process, lineage->processes) {
        process->ending = ending_of(&witnesses, process);
        for (struct process *above = process->parent;
             process->ending.type == HUNG && above && !above->has_hung_child; above = above->parent)
            above->has_hung_child = true;
    }
}

static const char *signal_name(int number)
{
    return constant_of_signal(number) ? constant_of_signal(number) : format("signal %d", number);
}

static const char *crash_text(const struct ending *ending, int status)
{
    const struct lt_crash_record *crash = ending->crash;
    const char *text = signal_name(crash ? crash->signal : ending->signal);

    if (crash && crash->flags & LT_OVERFLOW)
        text = format("%s from a stack overflow", text);
    else if (crash && crash->code > 0 && crash->code != SI_KERNEL &&
             (crash->signal == SIGSEGV || crash->signal == SIGBUS))
        text = format("%s at address 0x%" PRIx64, text, crash->address);
    if (crash && crash->flags & LT_EXITED)
        return format("died of %s, whose handler exited with status %d", text, status);
    if (crash && crash->signal != ending->signal)
        return format("died of %s, raised by its handler for %s", signal_name(ending->signal), text);
    return format("died of %s", text);
}

const char *ending_text(const struct process *process)
{
    const struct lt_header *header = process->dump->header;

    switch (process->ending.type) {
    case CRASHED:
        return crash_text(&process->ending, header->status & 0xff);
    case KILLED:
        return format("was killed by %s", signal_name(process->ending.signal));
    case HUNG:
        return "was stopped by --timeout";
    case RUNNING:
        return "is running";
    case VANISHED:
        return "did not reach its exit: it was killed, as by SIGKILL, or is still running";
    default:
        if (header->end == LT_END_EXEC)
            return "went on as another program, by exec";
        return format("%s with status %d", header->end == LT_END_QUICK ? "called _exit" : "exited",
                      header->status & 0xff);
    }
}
