/* Dumps that lost records, or whose process did not reach a proper end. */
#include "base/text.h"
#include "lineage/ending.h"
#include "lineage/role.h"
#include "load/trouble.h"
#include "rules/rules.h"
#include "symbols/owner.h"

static const char *subject(const struct process *process)
{
    return format("%s (pid %d)", process->program, process->dump->header->pid);
}

static const char *running_test(const struct process *process)
{
    const char *name = NULL;

    FOR_EACH(const struct lt_scope_record *, scope, process->dump->records[LT_SCOPE])
        if (!scope->ended && scope->type == LT_TEST)
            name = dump_string(process->dump, scope->name);
    return name;
}

static void warn_of_unseen_kinds(const struct process *process, struct result *result)
{
    if (process_is_test(process) || process->runs_project)
        remark_add_once(
            &result->warnings,
            format("%s was watched from the kernel alone: its heap, its private anonymous mappings "
                   "and every kind but fd and mapping were not judged",
                   process->program),
            "Those need the preload, which follows dynamically linked programs that are not in Go.");
}

/* A fork that ends by _exit is common, and has an excuse of its own. */
static void warn_of_unjudged_memory(const struct process *process, struct result *result)
{
    const struct lt_header *header = process->dump->header;

    if (header->scan == LT_SCAN_NO_HEAP)
        remark_add(
            &result->warnings,
            format("the heap of %s was not watched: it has its own malloc, or another is preloaded first",
                   subject(process)),
            "Put libleaktrail.so first in LD_PRELOAD, or build the tests with a shared allocator.");
    else if (header->end == LT_END_QUICK && lt_kind_in(&header->kinds, LT_HEAP) &&
             (process->has_scopes || !(header->flags & (LT_FORKED | LT_FROM_KERNEL))))
        remark_add(&result->warnings,
                   format("the memory of %s was not scanned: it ended by _exit", subject(process)),
                   "Return from main or call exit() to have memory judged too.");
}

/* A test may kill its child. One that nobody was seen to kill has left by a raw system call, or is still
 * running. */
static void check_child(const struct process *process, struct result *result)
{
    if (!process->runs_project || process->dump->header->flags & LT_DEATH_TEST)
        return;
    if (!process_cut_short(process))
        warn_of_unjudged_memory(process, result);
    else if (!(process->dump->header->flags & LT_FORKED) &&
             (process->ending.type == VANISHED ||
              (process->ending.type == KILLED && process_only_launches(process->parent))))
        remark_add(&result->warnings,
                   format("%s was not judged: it %s", subject(process), ending_text(process)),
                   "Let it return from main or call exit(), and wait for it.");
}

static void check_process(const struct process *process, struct result *result)
{
    const struct lt_header *header = process->dump->header;
    const char *test = running_test(process), *during = test ? format(" during %s", test) : "";
    int signal_number = process->ending.signal;

    if (header->flags & LT_FROM_KERNEL)
        warn_of_unseen_kinds(process, result);
    if (header->flags & LT_UNMARKED_TESTS && header->end == LT_END_EXIT)
        remark_add_once(
            &result->warnings,
            format("%s was not judged test by test: GoogleTest did not print every test's start and end",
                   process->program),
            "Keep the default printer, or call leaktrail.h from a listener. For brief output, give "
            "--gtest_brief on the command line.");
    if (header->trouble) {
        remark_add(&result->unjudged, format("%s %s", subject(process), trouble_text(header)),
                   trouble_remedy(header));
    } else if (!process_is_test(process)) {
        check_child(process, result);
    } else if (process->ending.type == CRASHED || process->ending.type == HUNG) {
        return;
    } else if (header->end == LT_END_NONE && !signal_number && process->launcher && process->launcher->end) {
        remark_add(
            &result->unjudged,
            format("the test process %s ended unseen, as by daemon() or a raw system call", subject(process)),
            "Keep it in the foreground, and let it return from main or call exit(). A Go program needs "
            "`leaktrail run --bpf`.");
    } else if (header->end == LT_END_EXIT && header->scan == LT_SCAN_NONE &&
               lt_kind_in(&header->kinds, LT_HEAP)) {
        remark_add(&result->unjudged,
                   format("the test process %s lost records: a signal handler interrupted malloc or free, "
                          "and then exited or jumped away",
                          subject(process)),
                   "Let the handler return, or use --kinds=-heap.");
    } else if (header->end == LT_END_NONE) {
        remark_add(&result->unjudged,
                   signal_number
                       ? format("the test process %s was killed by signal %d (%s)%s", subject(process),
                                signal_number, strsignal(signal_number), during)
                       : format("the test process %s did not reach its exit%s: it was killed, it crashed, or "
                                "it is still running",
                                subject(process), during),
                   process->launcher && process->launcher->flags & LT_INTERRUPTED
                       ? "The run was cancelled. Run it to its end."
                       : "Find what ended it, such as a time limit or the out-of-memory killer, and run it "
                         "to its end.");
    } else if (process->launcher && process->launcher->flags & LT_INTERRUPTED && process->launcher->status &&
               header->end != LT_END_EXEC) {
        remark_add(&result->unjudged,
                   format("the run was cancelled by a signal, and %s then failed", subject(process)),
                   "Run it to its end.");
    } else if (header->end == LT_END_QUICK && test) {
        /* Some frameworks run each test in a fork, and end it so. */
        remark_add(header->flags & LT_FORKED ? &result->warnings : &result->unjudged,
                   format("%s called _exit%s, so no later test ran and its memory was not scanned",
                          subject(process), during),
                   "Let the test return.");
    } else if (process->runs_project || process->has_scopes) {
        warn_of_unjudged_memory(process, result);
    }
}

static const char *troubled_party(const struct lt_header *launcher)
{
    return launcher->trouble == LT_TROUBLE_NO_BPF || launcher->trouble == LT_TROUBLE_DROPPED
               ? "--bpf"
               : "a process of the run";
}

void rule_incomplete_dumps(const struct lineage *lineage, const struct policy *policy, struct result *result)
{
    struct list unmatched = policy->is_one_test_of_many ? (struct list){0} : project_unmatched_patterns();

    FOR_EACH(const char *, pattern, unmatched)
        remark_add(
            &result->warnings, format("--project '%s' names nothing that acquired a resource", pattern),
            "Give a library's soname, a path or a Python package, as in libfabric.so.1, /opt/ucx or mypkg.");
    FOR_EACH(const struct dump *, dump, lineage->dumps)
        if (dump->header->flags & LT_LAUNCHER && dump->header->trouble)
            remark_add(&result->unjudged,
                       format("%s %s", troubled_party(dump->header), trouble_text(dump->header)),
                       trouble_remedy(dump->header));
    FOR_EACH(const struct process *, process, lineage->processes)
        check_process(process, result);
}
