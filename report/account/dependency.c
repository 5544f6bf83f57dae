#include "account/dependency.h"

#include "interpose/format/known.h"
#include "symbols/names.h"
#include "symbols/owner.h"

/* The run of native frames, from the acquisition outwards, that are not the project's. */
struct run {
    const struct frame *acquirer, *entry; /* its innermost and outermost dependency, or NULL */
    bool in_constructor;
    bool in_once; /* under pthread_once(), as libuv opens the pipe that it closes at exit */
    bool reaches_project;
};

static struct run run_of(const struct list *stack)
{
    struct run run = {0};

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->origin == PROJECT || frame->python) {
            run.reaches_project = true;
            break;
        }
        if (frame->origin == DEPENDENCY && frame->module && !path_is_project(frame->module)) {
            run.acquirer = run.acquirer ? run.acquirer : frame;
            run.entry = frame;
        }
        run.in_constructor |= run.acquirer && lt_known(LT_BY_FILE_NAME, frame->module, LT_IS_ONCE);
        run.in_once |=
            run.acquirer && frame->origin == RUNTIME && lt_known(LT_BY_FUNCTION, frame->name, LT_IS_ONCE);
    }
    return run;
}

/* A script can leak a handle, by opening a file. But it has no say in the interpreter's memory and threads,
 * nor in the handles that known.def lists. */
static bool is_interpreters_own(const struct finding *finding, const struct run *run,
                                const struct target *target)
{
    if (finding->is_memory || finding->kind == LT_THREAD_KIND ||
        lt_known(LT_BY_PATH, target->path, LT_IS_INTERPRETERS_OWN) ||
        lt_known(LT_BY_LIBRARY, module_stem(run->acquirer->module), LT_IS_INTERPRETERS_OWN))
        return true;
    FOR_EACH(const struct frame *, frame, *finding_judged_stack(finding))
        if (lt_known(LT_BY_FUNCTION, frame->name, LT_IS_INTERPRETERS_OWN) ||
            lt_known(LT_BY_FUNCTION, frame->exported, LT_IS_INTERPRETERS_OWN))
            return true;
    return false;
}

void dependency_judge(const struct account *account, struct finding *finding, const struct target *target)
{
    const struct run run = run_of(finding_judged_stack(finding));

    if (!run.acquirer || finding->excuse || !problem_is(finding->problem, IS_HELD) ||
        finding->problem == RETAINED || lt_kind_has(finding->kind, LT_LIBRARY_OBJECTS) ||
        lt_kind_outlasts_process(finding->kind) || lt_kind_family(finding->kind) == LT_FAMILY_PYTHON)
        return;
    if (account->process->runs_scripts && !run.reaches_project && is_interpreters_own(finding, &run, target))
        finding->excuse = EXCUSE_INTERPRETERS_OWN;
    else if (run.in_constructor || (run.in_once && finding->problem == LATE_RELEASE) ||
             (finding->is_memory && run.reaches_project && run.entry->passes_no_pointer))
        finding->excuse = EXCUSE_INSIDE_DEPENDENCY;
    if (finding->excuse)
        finding->inside = path_soname(run.acquirer->module);
    else if (run.reaches_project)
        finding->handed_by = path_soname(run.entry->module);
}
