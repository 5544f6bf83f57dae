#include "lineage/role.h"

#include "base/files.h"
#include "symbols/origin.h"
#include "symbols/owner.h"

void process_find_code(struct process *process)
{
    const struct dump *dump = process->dump;

    FOR_EACH(const struct lt_module_record *, module, dump->records[LT_MODULE]) {
        process->runs_scripts |= module->flags & LT_MODULE_RUNS_SCRIPTS;
        process->runs_project |= origin_of_module(dump, module) == PROJECT;
    }
    FOR_EACH(const struct lt_python_frame_record *, frame, dump->records[LT_PYTHON_FRAME])
        process->runs_project |= origin_of_python(dump_string(dump, frame->file)) == PROJECT;
    /* Only Python's frames are recorded. Whose script another interpreter ran is unknown, so it is the
     * project's. */
    process->runs_project |= process->runs_scripts || path_is_project(process->program);
}

bool process_only_launches(const struct process *process)
{
    while (process && !process->runs_project && !process->has_scopes)
        process = process->parent;
    return !process;
}

struct run {
    size_t commands;  /* programs of the project's that launchers started */
    bool has_verdict; /* some of the project's code was watched, or something hung */
};

static struct run *run_of(struct map *runs, const struct process *process)
{
    return MAP_OBJECT(runs, process->dump->header->run, struct run);
}

static bool is_launched(const struct process *process)
{
    return process->runs_project && process->parent && process_only_launches(process->parent);
}

/* A script that starts a server and a client may kill the server, and a build may expect one of its tests to
 * crash. So a program that dies is a test process only if it is the one program of the project's that the
 * launchers started. */
void roles_find_commands(struct lineage *lineage, bool trusts_launchers)
{
    struct map runs = {0};

    FOR_EACH(const struct process *, process, lineage->processes) {
        run_of(&runs, process)->commands += is_launched(process);
        run_of(&runs, process)->has_verdict |=
            process->runs_project || process->has_scopes || process->ending.type == HUNG;
    }
    FOR_EACH(struct process *, process, lineage->processes) {
        const struct process *parent = process->parent;
        bool died = process->ending.type == CRASHED || process->ending.type == KILLED;

        if (parent && parent->is_whole_test && parent->dump->header->pid == process->dump->header->pid)
            process->is_whole_test = true;
        else if (is_launched(process) && !(died && trusts_launchers))
            process->is_whole_test |= !process_cut_short(process) || run_of(&runs, process)->commands == 1;
    }
    /* A system program that left no dump may be a launcher that shed the preload, as sudo does, with all the
     * tests below it. */
    FOR_EACH(struct missing *, missing, lineage->missing)
        if (missing->parent && missing->program)
            missing->is_whole_test |= process_only_launches(missing->parent) &&
                                      ((program_is_project(missing->program) && !trusts_launchers) ||
                                       !run_of(&runs, missing->parent)->has_verdict);
}
