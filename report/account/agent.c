#include "account/agent.h"

#include "interpose/format/known.h"
#include "symbols/origin.h"

static bool is_exit(const struct frame *frame)
{
    return frame->origin != PROJECT && (lt_known(LT_BY_FUNCTION, frame->exported, LT_IS_EXIT) ||
                                        lt_known(LT_BY_FUNCTION, frame->name, LT_IS_EXIT));
}

/* A runner releases a test's resource only where the test has given it the function: as a cleanup, or as in
 * assertRaises(OSError, file.close). From any other frame of its own, it has dropped the last reference. */
static bool runner_dropped_it(const struct list *stack)
{
    bool in_runner = false;

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->origin == PROJECT)
            return false;
        if (!frame->python)
            continue;
        if (!in_runner && lt_known(LT_BY_PYTHON_FUNCTION, frame->name, LT_IS_FINALIZER))
            continue;
        if ((!in_runner && frame->origin != RUNNER) ||
            lt_known(LT_BY_PYTHON_FUNCTION, frame->name, LT_IS_CLEANUP_CALLER))
            return false;
        in_runner = true;
        if (frame_starts_tests(frame))
            break;
    }
    return in_runner;
}

enum agent agent_of(const struct list *stack, bool may_be_finalizing)
{
    bool in_interpreter = false, runs_python = false;

    FOR_EACH(const struct frame *, frame, *stack) {
        if (is_exit(frame))
            return SHUTDOWN;
        in_interpreter |= frame->origin == INTERPRETER;
        runs_python |= frame->python;
    }
    if (runner_dropped_it(stack))
        return COLLECTOR;
    return may_be_finalizing && in_interpreter && !runs_python ? SHUTDOWN : CODE;
}
