#include "judge/completeness.h"

#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/origin.h"

static const struct remark troubles[LT_TROUBLE_COUNT] = {
    [LT_TROUBLE_GROWTH] =
        {"lost records, because its dump could not grow",
         "Give the dump directory room, keep it writable for the whole run, and check `ulimit -f`."},
    [LT_TROUBLE_FULL] = {"lost records, because its dump reached the limit of 2 GB",
                         "Split the suite over several processes, or drop a kind, as in --kinds=-heap."},
    [LT_TROUBLE_MEMORY] = {"lost records, because leaktrail ran out of memory",
                           "Raise the memory limit (`ulimit -v`), or use --kinds=-heap."},
    [LT_TROUBLE_UNMAPPABLE] =
        {"recorded nothing, because its dump could not be mapped",
         "Put the dump directory on a file system that allows shared mappings, such as a local one."},
    [LT_TROUBLE_OPTION] = {"was given an invalid setting", "See `leaktrail run --help` for the values."},
    [LT_TROUBLE_BINDING] =
        {"used a library that leaktrail could not hook",
         "Build the program without -pg and the library without -nostartfiles, or preload the "
         "library after libleaktrail.so."},
    [LT_TROUBLE_ADAPTER] =
        {"could not tell its Python tests apart, because the adapter failed",
         "Keep share/leaktrail beside the library's directory, as `make` and `make install` lay "
         "it out, and use Python 3.7 or later with ctypes."},
    [LT_TROUBLE_SCAN] = {"could not have its memory scanned",
                         "Make sure that /proc is mounted and threads end before exit, or judge handles "
                         "alone with --kinds=-heap,-mapping."},
    [LT_TROUBLE_UNWIND] = {"failed the check against libunwind",
                           "Report this as a bug, and meanwhile set LEAKTRAIL_UNWIND=libunwind."},
    [LT_TROUBLE_NO_DUMP] = {"could not create its dump",
                            "Keep the dump directory writable, with room, for the whole run."},
    [LT_TROUBLE_NO_BPF] =
        {"could not start",
         "Leave --bpf out, or run a build that has it as root, outside a user namespace, on Linux "
         "5.15 or later with BTF and kprobes. LEAKTRAIL_BPF_DEBUG=1 shows libbpf's messages."},
    [LT_TROUBLE_DROPPED] = {"lost records",
                            "Set LEAKTRAIL_BPF_BUFFER to more megabytes than the default of 64, or run fewer "
                            "processes at once."},
};

static const char *subject(const struct process *process)
{
    return format("%s (pid %d)", process->program, process->dump->header->pid);
}

static const char *during(const struct process *process)
{
    const struct lt_scope_record *scope;
    const char *name = NULL;

    FOR_EACH(scope, process->dump->records[LT_SCOPE])
        if (!scope->ended && scope->type == LT_TEST)
            name = dump_string(process->dump, scope->name);
    return name ? format(" during %s", name) : "";
}

const char *trouble_text(const struct lt_header *header)
{
    if (!header->trouble)
        return NULL;
    return intern(format("%s%s%s%s%s", troubles[header->trouble].cause, *header->trouble_text ? ": " : "",
                         header->trouble_text, header->trouble_errno ? ": " : "",
                         header->trouble_errno ? strerror(header->trouble_errno) : ""));
}

static void warn_of_unseen_kinds(const struct process *process, struct result *result)
{
    if (is_test_process(process) || !is_system_path(process->program))
        add_remark_once(
            &result->warnings,
            intern(format("%s was watched from the kernel alone: its heap, its private anonymous mappings "
                          "and every kind but fd and mapping were not judged",
                          process->program)),
            "Those need the preload, which follows dynamically linked programs that are not in Go.");
}

static void check_process(const struct process *process, struct result *result)
{
    const struct lt_header *header = process->dump->header;
    int signal_number = process->ending.signal;

    if (header->flags & LT_FROM_KERNEL)
        warn_of_unseen_kinds(process, result);
    if (header->flags & LT_UNMARKED_TESTS && header->end == LT_END_EXIT)
        add_remark_once(
            &result->warnings,
            intern(
                format("%s was not judged test by test: GoogleTest did not print every test's start and end",
                       process->program)),
            "Run it without --gtest_brief, and keep the default printer or call leaktrail.h from a "
            "listener.");
    if (header->trouble) {
        add_remark(&result->obstacles, format("%s %s", subject(process), trouble_text(header)),
                   troubles[header->trouble].remedy);
    } else if (!is_test_process(process) || process->ending.type == CRASHED || process->ending.type == HUNG) {
        return;
    } else if (header->end == LT_END_NONE && !signal_number && process->launcher && process->launcher->end) {
        add_remark(
            &result->obstacles,
            format("the test process %s ended unseen, as by daemon() or a raw system call", subject(process)),
            "Keep it in the foreground, and let it return from main or call exit(). A Go program needs "
            "`leaktrail run --bpf`.");
    } else if (header->end == LT_END_EXIT && header->scan == LT_SCAN_NONE &&
               lt_kind_in(&header->kinds, LT_HEAP)) {
        add_remark(&result->obstacles,
                   format("the test process %s lost records: a signal handler interrupted malloc or free, "
                          "and then exited or jumped away",
                          subject(process)),
                   "Let the handler return, or use --kinds=-heap.");
    } else if (header->end == LT_END_NONE) {
        add_remark(&result->obstacles,
                   signal_number
                       ? format("the test process %s was killed by signal %d (%s)%s", subject(process),
                                signal_number, strsignal(signal_number), during(process))
                       : format("the test process %s did not reach its exit%s: it was killed, it crashed, or "
                                "it is still running",
                                subject(process), during(process)),
                   process->launcher && process->launcher->flags & LT_INTERRUPTED
                       ? "The run was cancelled. Run it to its end."
                       : "Find what ended it, such as a time limit or the out-of-memory killer, and run it "
                         "to its end.");
    } else if (process->launcher && process->launcher->flags & LT_INTERRUPTED && process->launcher->status &&
               header->end != LT_END_EXEC) {
        add_remark(&result->obstacles,
                   format("the run was cancelled by a signal, and %s then failed", subject(process)),
                   "Run it to its end.");
    } else if (header->end == LT_END_QUICK && *during(process)) {
        /* Some frameworks run each test in a fork, and end it so. */
        add_remark(header->flags & LT_FORKED ? &result->warnings : &result->obstacles,
                   format("%s called _exit%s, so no later test ran and its memory was not scanned",
                          subject(process), during(process)),
                   "Let the test return.");
    } else if (header->scan == LT_SCAN_NO_HEAP) {
        add_remark(
            &result->warnings,
            format("the heap of %s was not watched: it has its own malloc, or another is preloaded first",
                   subject(process)),
            "Put libleaktrail.so first in LD_PRELOAD, or build the tests with a shared allocator.");
    } else if (header->scan == LT_SCAN_NONE && header->end != LT_END_EXEC &&
               lt_kind_in(&header->kinds, LT_HEAP) &&
               (process->has_scopes || !process->dump->records[LT_SPAWN].count)) {
        add_remark(&result->warnings,
                   format("the memory of %s was not scanned: it ended by _exit", subject(process)),
                   "Return from main or call exit() to have memory judged too.");
    }
}

/* Why the loader ignores a preload for this file, if the file says. */
static const char *why_closed(const char *program)
{
    const char *reason = NULL;
    struct stat status;
    size_t count = 0;
    Elf *elf;
    int fd;

    if (!program || stat(program, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    if (status.st_mode & (S_ISUID | S_ISGID))
        return "is setuid or setgid";
    if (elf_version(EV_CURRENT) == EV_NONE || (fd = open(program, O_RDONLY | O_CLOEXEC)) < 0)
        return NULL;
    if ((elf = elf_begin(fd, ELF_C_READ, NULL)) && elf_kind(elf) == ELF_K_ELF &&
        elf_getphdrnum(elf, &count) == 0)
        reason = "is statically linked";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;

        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP)
            reason = gelf_getclass(elf) == ELFCLASS64 ? NULL : "is a 32-bit program";
    }
    elf_end(elf);
    close(fd);
    return reason;
}

static void report_missing(const struct missing *missing, struct result *result)
{
    const char *reason = why_closed(missing->program),
               *name = missing->program ? missing->program : "a forked child";
    const char *test = missing->attempt ? missing->attempt->test->name : NULL;
    const char *remedy =
        reason ? "Use a dynamically linked 64-bit build without setuid or setgid bits, or judge its "
                 "descriptors and mappings with `leaktrail run --bpf`."
               : "It must be dynamically linked, keep LD_PRELOAD and the LEAKTRAIL_ variables, and be "
                 "able to write to the dump directory.";

    if (missing->is_whole_test)
        add_remark(&result->obstacles,
                   reason ? format("the preload could not enter the command: %s %s", name, reason)
                          : format("the command %s left no dump", name),
                   remedy);
    else
        add_remark(&result->unwatched,
                   format("%s, started by %s%s%s, %s", name, base_name(missing->parent->program),
                          test ? " in " : "", test ? test : "", reason ? reason : "left no dump"),
                   remedy);
}

static const char *troubled_party(const struct lt_header *launcher)
{
    return launcher->trouble == LT_TROUBLE_NO_BPF || launcher->trouble == LT_TROUBLE_DROPPED
               ? "--bpf"
               : "a process of the run";
}

void check_completeness(const struct lineage *lineage, const struct list *dumps, bool fail_on_unwatched,
                        struct result *result)
{
    const struct process *process;
    const struct missing *missing;
    const struct remark *remark;
    const struct dump *dump;

    FOR_EACH(dump, *dumps)
        if (dump->header->flags & LT_LAUNCHER && dump->header->trouble)
            add_remark(&result->obstacles,
                       format("%s %s", troubled_party(dump->header), trouble_text(dump->header)),
                       troubles[dump->header->trouble].remedy);
    FOR_EACH(process, lineage->processes)
        check_process(process, result);
    FOR_EACH(missing, lineage->missing)
        report_missing(missing, result);
    if (!lineage->processes.count && !result->obstacles.count)
        add_remark(&result->obstacles, "no process left a dump",
                   "Record with `leaktrail run -o DIR -- COMMAND`.");
    if (fail_on_unwatched)
        FOR_EACH(remark, result->unwatched)
            add_remark(&result->obstacles, format("something was unwatched: %s", remark->cause),
                       remark->remedy);
}
