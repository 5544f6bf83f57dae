#include "symbols/symbolize.h"

#include "base/progress.h"
#include "base/text.h"
#include "interpose/format/known.h"
#include "model/result.h"
#include "symbols/debug_info.h"
#include "symbols/golang.h"
#include "symbols/names.h"
#include "symbols/origin.h"
#include "symbols/owner.h"
#include "symbols/python_names.h"
#include "symbols/tail_calls.h"

struct module {
    struct binary *binary;
    enum origin origin;
};

static const struct module *open_module(const struct dump *dump, const struct lt_module_record *record,
                                        struct list *warnings)
{
    static struct map modules;
    struct module *module = MAP_OBJECT(&modules, record, struct module);
    struct binary *binary = module->binary;

    if (binary)
        return module;
    module->origin = site_origin_of_module(dump, record);
    module_is_project(dump, record); /* frames ask by its path, which does not show an interpreter */
    /* Every stack has frames in libc, and unpacking its DWARF would take longer than the rest of judging. */
    binary = module->binary = binary_open(dump_string(dump, record->path), record, module->origin != RUNTIME);
    if (binary->error && !binary->warned && strchr(binary->path, '/'))
        remark_add(warnings, format("frames in %s have no names: %s", binary->path, binary->error),
                   "Judge the dumps before the binaries are rebuilt or removed, or record the run again.");
    binary->warned = true;
    return module;
}

/* The symbol table has what -g1 and folding take from the debug information, for all but inlined calls. */
static void note_build(const struct binary *binary, uint64_t address, const struct list *frames)
{
    struct frame *outermost = frames->items[frames->count - 1];
    struct list names = binary_names_at(binary, address);

    if (!outermost->function)
        outermost->build |= NO_DEBUG_INFO;
    else if (outermost->build & MINIMAL_DEBUG_INFO)
        FOR_EACH(const char *, name, names)
            if (text_ends(name, format("::%s", name_plain(outermost->function))))
                outermost->function = name;
    if (names.count < 2)
        return;
    outermost->aliases = COPY(names);
    FOR_EACH(struct frame *, frame, *frames)
        frame->build |= FOLDED;
}

static const struct list *frames_at(const struct module *module, uint64_t address)
{
    struct binary *binary = module->binary;
    struct list *frames = MAP_OBJECT(&binary->frames, address, struct list);
    struct go_place place;

    if (frames->count)
        return frames;
    if (binary->debug)
        debug_frames_at(binary->debug, address, frames);
    bool in_go = go_place_at(binary->go, address, &place);
    if (!frames->count)
        list_add(frames, in_go ? COPY((struct frame){intern(place.function), intern(place.file),
                                                     .line = (unsigned)place.line})
                               : NEW(struct frame));
    if (module->origin == PROJECT)
        note_build(binary, address, frames);
    const char *symbol = ranges_find(&binary->symbols, address);
    const char *exported = ranges_find(&binary->exported, address);
    FOR_EACH(struct frame *, frame, *frames) {
        if (!frame->function && symbol)
            frame->function = name_readable(symbol);
        frame->name = frame->function && !in_go ? name_plain(frame->function) : frame->function;
        frame->exported = exported ? name_plain(name_readable(exported)) : NULL;
        frame->module = binary->path;
        frame->offset = address;
        frame->site_origin =
            in_go ? site_origin_of_go(module->origin, frame) : site_origin_of_native(module->origin, frame);
        /* Among a project's frames that have lines, those without are libc.a's. */
        if (binary->has_libc && !frame->file)
            frame->site_origin = RUNTIME;
        frame_find_origin(frame);
    }
    return frames;
}

static struct frame *python_frame(const struct dump *dump, uint64_t raw, struct list *warnings)
{
    static struct map known;
    const struct lt_python_frame_record *record = dump_record(dump, (lt_ref)LT_FRAME_VALUE(raw));
    struct frame *frame = MAP_OBJECT(&known, record, struct frame);
    const char *dot;

    if (frame->python)
        return frame;
    frame->python = true;
    frame->name = python_name(dump, record, warnings);
    frame->function = (dot = strrchr(frame->name, '.')) ? intern(dot + 1) : frame->name;
    frame->file = intern(dump_string(dump, record->file));
    frame->line = record->line;
    frame->site_origin = site_origin_of_python(frame->file);
    frame_find_origin(frame);
    return frame;
}

/* Adds the frames that a native return address stands for, after those of the calls that it made. */
static void add_native(struct list *stack, const struct module *module, uint64_t return_address,
                       const char *call)
{
    const struct frame *inner = stack->count ? stack->items[stack->count - 1] : NULL;
    struct callee callee = {0, call};
    size_t first = stack->count;

    if (inner && inner->module == module->binary->path)
        callee = (struct callee){inner->offset, inner->name};
    else if (inner)
        callee.name = inner->exported;
    struct tail_calls calls = tail_calls_find(module->binary, return_address, callee);
    for (size_t i = calls.count; i-- > 0;)
        list_add_all(stack, frames_at(module, calls.jumps[i]));
    list_add_all(stack, frames_at(module, return_address - 1));
    if (!calls.certain) {
        struct frame *own_copy = COPY(*(const struct frame *)stack->items[first]);

        own_copy->after_gap = true;
        stack->items[first] = own_copy;
    }
}

static void note_call(void *calls, lt_ref stack, lt_ref call)
{
    lt_ref *known = MAP_OBJECT(calls, stack, lt_ref);

    *known = *known ? *known : call;
}

/* The hooked function that a stack leads to. Some records that refer to the stack do not say. */
static const char *call_from(const struct dump *dump, lt_ref stack)
{
    static struct map dumps;
    struct map **calls = (struct map **)MAP_PLACE(&dumps, dump);

    if (!*calls) {
        *calls = NEW(struct map);
        dump_visit_stacks(dump, note_call, *calls);
    }
    const lt_ref *call = MAP_GET(*calls, stack);
    return dump_string(dump, call ? *call : 0);
}

void stack_give_callers_to_runner(struct list *stack)
{
    const char *entry = intern(lt_run_all_tests);
    bool beyond = false;

    for (size_t i = 0; i < stack->count; i++) {
        struct frame *frame = stack->items[i];

        if (beyond && frame->site_origin != RUNTIME) {
            stack->items[i] = frame = COPY(*frame);
            frame->origin = frame->site_origin = RUNNER;
        }
        beyond |= frame->name == entry;
    }
}

void stacks_adopt_packed(const struct dump *dump)
{
    static struct map seen;

    FOR_EACH(const struct file_facts *, facts, dump->files)
        if (MAP_ADD(&seen, facts))
            file_facts_adopt(facts);
}

static const struct list *with_origins(const struct list *packed)
{
    static struct map seen;

    if (MAP_ADD(&seen, packed))
        FOR_EACH(struct frame *, frame, *packed)
            frame_find_origin(frame);
    return packed;
}

/* The adapter calls the library through ctypes. */
static bool is_only_interpreter(const struct list *frames)
{
    FOR_EACH(const struct frame *, frame, *frames)
        if (frame->origin != INTERPRETER)
            return false;
    return true;
}

const struct list *stack_symbolize(const struct dump *dump, lt_ref stack, struct list *warnings)
{
    static struct map stacks;
    static size_t named;

    stack = dump_context(dump, stack).stack;
    const void *record = dump_record(dump, stack);
    struct list *frames = MAP_OBJECT(&stacks, record, struct list);
    const uint64_t *raw;
    const struct list *packed = dump->packed ? MAP_GET(&dump->named_stacks, stack) : NULL;
    size_t count = frames->count || dump->packed ? 0 : dump_frames(dump, stack, &raw);

    if (packed)
        return with_origins(packed);
    if (count)
        progress_show("naming stacks", named++, 0);
    for (size_t i = 0; i < count; i++) {
        const struct lt_module_record *module = dump_module(dump, raw[i]);

        if (module) {
            add_native(frames, open_module(dump, module, warnings), LT_FRAME_VALUE(raw[i]) - module->bias,
                       call_from(dump, stack));
        } else if (LT_FRAME_TAG(raw[i]) == LT_FRAME_PYTHON) {
            const struct frame *frame = python_frame(dump, raw[i], warnings);

            if (!lt_known(LT_BY_PYTHON_FILE, frame->file, LT_IS_ADAPTER))
                list_add(frames, frame);
            else if (is_only_interpreter(frames))
                frames->count = 0;
        } else if (LT_FRAME_TAG(raw[i]) != LT_FRAME_HOOK) {
            list_add(frames,
                     COPY((struct frame){.offset = raw[i], .origin = RUNTIME, .site_origin = RUNTIME}));
        }
    }
    if (count)
        stack_give_callers_to_runner(frames);
    return frames;
}
