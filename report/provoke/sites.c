#include "provoke/sites.h"

#include <inttypes.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "lineage/trace.h"
#include "symbols/owner.h"
#include "symbols/symbolize.h"

/* An installed header's inline function, such as ibv_reg_mr, lies in the project's own binary. */
static bool is_inlined_in_project(const struct frame *frame)
{
    return frame->module && path_is_project(frame->module);
}

/* Whether the frame only passes a call on, as strdup, operator new and Python's socket.socket do. */
static bool passes_call_on(const struct frame *frame, enum lt_kind kind)
{
    if (frame->python)
        return frame->origin == DEPENDENCY &&
               lt_known(LT_BY_PYTHON_FILE, frame->file, LT_IS_PYTHON_LIBRARY) &&
               !lt_known(LT_BY_PATH, frame->file, LT_IS_PYTHON_PACKAGE);
    if (frame->origin == INTERPRETER)
        return kind != LT_HEAP;
    if (lt_known(LT_BY_FILE_NAME, frame->module, LT_IS_ONCE)) /* the loader ends the process */
        return false;
    return frame->origin == RUNTIME || (frame->origin == DEPENDENCY && is_inlined_in_project(frame));
}

static const char *position_of(const struct frame *frame)
{
    if (frame->file && frame->line)
        return format("%s:%u", path_base(frame->file), frame->line);
    return format("%s+0x%" PRIx64, frame->module ? path_base(frame->module) : "", frame->offset);
}

/* Empty if the call is not the project's own. The test's own line is left out, unless it makes the call: else
 * each test would have a site of its own for every call of a shallow library. */
static struct list frames_of_site(const struct list *stack, enum lt_kind kind)
{
    struct list frames = {0};

    FOR_EACH(const struct frame *, frame, *stack) {
        if (frame->python && lt_known(LT_BY_PYTHON_FILE, frame->file, LT_IS_PYTHON_START_UP))
            return (struct list){0};
        if (frame->origin == PROJECT)
            list_add(&frames, frame);
        else if (!frames.count && !passes_call_on(frame, kind))
            break;
        else if (frames.count > 1 && frame->origin == RUNNER)
            return (struct list){frames.items, MIN(frames.count - 1, SITE_NAMES), 0};
    }
    frames.count = MIN(frames.count, SITE_NAMES);
    return frames;
}

struct provocation *site_describe(const struct process *process, const struct lt_site_record *record,
                                  struct list *warnings)
{
    const struct dump *dump = process->dump;
    const struct list *stack = stack_symbolize(dump, record->moment.stack, warnings),
                      frames = frames_of_site(stack, record->kind);
    const char *call = intern(dump_string(dump, record->moment.call));
    const char *line = frames.count ? format("%s:", position_of(frames.items[0])) : "";

    return COPY((struct provocation){record->key, intern(format("%s%s:%016" PRIx64, line, call, record->key)),
                                     call, intern(dump_string(dump, record->error)),
                                     process_attempt(process, record->test)->test->name, stack});
}

struct reached {
    const struct process *process;
    const struct lt_site_record *record;
};

static uint64_t time_of(const void *reached)
{
    return ((const struct reached *)reached)->record->moment.time;
}

struct list sites_list(const struct list *dumps, struct list *warnings)
{
    struct lineage lineage = lineage_trace(dumps, false, NEW(struct result));
    struct list all = {0}, sites = {0};
    struct map keys = {0}, known = {0};

    FOR_EACH(const struct process *, process, lineage.processes)
        FOR_EACH(const struct lt_site_record *, record, process->dump->records[LT_SITE])
            list_add(&all, COPY((struct reached){process, record}));
    list_sort_by(&all, time_of);
    FOR_EACH(const struct reached *, each, all) {
        const struct dump *dump = each->process->dump;

        if (!MAP_ADD(&keys, each->record->key))
            continue;
        struct list frames =
            frames_of_site(stack_symbolize(dump, each->record->moment.stack, warnings), each->record->kind);
        const char *identity = dump_string(dump, each->record->moment.call);
        FOR_EACH(const struct frame *, frame, frames)
            identity = format("%s %s:%u:%" PRIx64, identity, frame->python ? frame->file : frame->module,
                              frame->line, frame->offset);
        if (frames.count && map_add(&known, identity, strlen(identity)))
            list_add(&sites, site_describe(each->process, each->record, warnings));
    }
    return sites;
}
