#include "symbols/late_lines.h"

#include "base/text.h"
#include "load/dump.h"
#include "model/postmortem.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/names.h"

struct module {
    const struct lt_module_record *record; /* NULL if the path stands for several builds */
    bool was_opened;
    struct debug_info *debug;
};

struct finder {
    struct map modules; /* by path */
    struct map seen;
    struct list *warnings;
};

static void index_modules(struct finder *finder, const struct dump *dump)
{
    FOR_EACH(const struct lt_module_record *, record, dump->records[LT_MODULE]) {
        const char *path = intern(dump_string(dump, record->path));
        struct module *module = MAP_GET(&finder->modules, path);

        if (!module)
            *MAP_PLACE(&finder->modules, path) = COPY((struct module){.record = record});
        else if (module->record &&
                 memcmp(module->record->build_id, record->build_id, sizeof record->build_id) != 0)
            module->record = NULL;
    }
}

/* The frame stays one frame, so it gets the line in the function that the others were inlined into. */
static void add_to_frame(struct finder *finder, struct frame *frame)
{
    struct module *module = frame->line || frame->python ? NULL : MAP_GET(&finder->modules, frame->module);
    struct list found = {0};

    if (!module || !module->record)
        return;
    if (!module->was_opened)
        module->debug = debug_file_open(module->record, finder->warnings);
    module->was_opened = true;
    if (module->debug)
        debug_frames_at(module->debug, frame->offset, &found);
    if (!found.count)
        return;
    const struct frame *outermost = found.items[found.count - 1];
    frame->file = outermost->file;
    frame->line = outermost->line;
    frame->has_late_lines = true;
    if (!frame->function && outermost->function)
        frame->name = name_plain(frame->function = outermost->function);
}

static void add_to_stack(struct finder *finder, const struct list *stack)
{
    if (MAP_ADD(&finder->seen, stack))
        FOR_EACH(struct frame *, frame, *stack)
            if (MAP_ADD(&finder->seen, frame))
                add_to_frame(finder, frame);
}

void late_lines_add(struct result *result, const struct list *dumps, bool for_notes_too)
{
    struct finder finder = {.warnings = &result->warnings};

    FOR_EACH(const struct dump *, dump, *dumps)
        index_modules(&finder, dump);
    FOR_EACH(const struct finding *, finding, result->findings) {
        if (!finding->fails && !for_notes_too)
            continue;
        add_to_stack(&finder, finding->stack);
        FOR_EACH(const struct related *, related, finding->related)
            add_to_stack(&finder, related->stack);
    }
    FOR_EACH(const struct postmortem *, postmortem, result->postmortems)
        FOR_EACH(const struct thread *, thread, postmortem->threads)
            add_to_stack(&finder, thread->stack);
}
