#include "symbols/fingerprint.h"

#include <ctype.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "symbols/names.h"
#include "symbols/origin.h"

static const char *module_or(const char *name, const struct frame *frame)
{
    return name ? name : module_stem(frame->module ? frame->module : "unknown");
}

/* Whether the frame's caller is in the same installed library, whose inner workings an update may change. */
static bool is_internal(const struct frame *frame, const struct frame *caller)
{
    return frame->site_origin == DEPENDENCY && caller && caller->site_origin == DEPENDENCY &&
           caller->python == frame->python && caller->module == frame->module && !frame_starts_tests(caller);
}

/* Python's calls always leave a frame, and what one runtime function calls in another is not in a site
 * anyway. */
static bool may_hide_names(const struct list *stack, size_t index)
{
    const struct frame *frame = stack->items[index], *callee = index ? stack->items[index - 1] : NULL;

    return frame->after_gap &&
           !(callee && (callee->python || (callee->site_origin == RUNTIME && frame->site_origin == RUNTIME)));
}

struct builder {
    struct list names;
    size_t acquirer;
    bool loose;
    unsigned build;
    struct list folded;
};

/* Recursion, and functions that the compiler split, repeat a name. */
static void add_name(struct builder *site, const char *name, bool of_project)
{
    if (!(name = name_without_comprehensions(name)))
        return;
    if (!site->names.count || site->names.items[site->names.count - 1] != name)
        list_add(&site->names, name);
    if (of_project && !site->acquirer)
        site->acquirer = site->names.count;
}

static void add_frames(struct builder *site, const struct list *stack, bool has_python)
{
    const char *python = intern(lt_interpreter_site), *main_name = intern("main");

    FOR_EACH(const struct frame *, frame, *stack) {
        const struct frame *caller = frame_at + 1 < stack->count ? stack->items[frame_at + 1] : NULL;
        bool begun = site->names.count > 0;

        if (site->names.count == SITE_NAMES)
            return;
        site->loose |= may_hide_names(stack, frame_at);
        if (begun && frame_starts_tests(frame))
            return;
        if (frame->site_origin == INTERPRETER && !has_python) {
            /* Beyond here lie only the interpreter's frames, which tell nothing about the Python code. */
            if (begun && site->names.items[site->names.count - 1] != python)
                return;
            add_name(site, python, false);
        } else if (frame->site_origin == RUNNER && !begun &&
                   (!frame->name || lt_known(LT_BY_FUNCTION, frame->name, LT_IS_TEST_CALLER))) {
            add_name(site, intern(lt_gtest_site), false);
        } else if (frame->site_origin == PROJECT || (frame->site_origin == RUNNER && !begun)) {
            add_name(site, module_or(frame->name, frame), frame->site_origin == PROJECT);
            site->build |= frame->build;
            if (frame->build & FOLDED)
                list_add(&site->folded, frame);
        } else if (frame->site_origin == DEPENDENCY && !is_internal(frame, caller)) {
            bool from_header = frame->module && !lt_known(LT_BY_PATH, frame->module, LT_IS_SYSTEM);

            add_name(site, module_or(frame->python || from_header ? frame->name : frame->exported, frame),
                     false);
        }
        if (!frame->python && frame->name == main_name)
            return;
    }
}

static const struct site *site_of_stack(const struct list *stack)
{
    struct builder site = {0};
    bool has_python = false;

    FOR_EACH(const struct frame *, frame, *stack)
        has_python |= frame->python;
    add_frames(&site, stack, has_python);
    if (!site.names.count)
        add_name(&site, module_or(NULL, stack->items[0]), false);
    struct site *made = site_from_names(site.names, site.acquirer, site.loose);
    made->build = site.build;
    made->folded = site.folded;
    return made;
}

const struct site *site_of(const struct list *stack, const char *type)
{
    static struct map known;
    struct list names = {0};

    if (!stack->count) {
        list_add(&names, intern(format("[%s]", type ? type : "unknown")));
        return site_from_names(names, 1, false);
    }
    void **place = MAP_PLACE(&known, stack);
    if (!*place)
        *place = (void *)site_of_stack(stack);
    return *place;
}

const struct site *site_inside(const struct list *stack, const char *type)
{
    static struct map known;
    struct list *own = MAP_OBJECT(&known, stack, struct list);

    for (size_t i = own->count; i < stack->count; i++) {
        struct frame *frame = COPY(*(const struct frame *)stack->items[i]);

        frame->site_origin = frame->origin == PROJECT ? PROJECT : frame->site_origin;
        list_add(own, frame);
    }
    return site_of(own, type);
}

const struct site *site_ending_in(const struct site *site, const char *words)
{
    struct list names = {0};

    for (size_t i = 0; i < site->names.count && i < SITE_NAMES - 1; i++)
        list_add(&names, site->names.items[i]);
    list_add(&names, intern(format("[%s]", words)));
    struct site *made = site_from_names(names, 0, site->loose);
    made->build = site->build;
    made->folded = site->folded;
    return made;
}

const struct site *site_with_blockers(const struct site *site, const struct list *stacks)
{
    struct list blockers = {0};
    struct map seen = {0};

    FOR_EACH(const struct list *, stack, *stacks) {
        const struct site *own = site_of(stack, NULL);
        const char *name = own->names.items[own->acquirer - 1];

        if (MAP_ADD(&seen, name))
            list_add(&blockers, name);
    }
    if (!blockers.count)
        return site;
    texts_sort(&blockers);
    return site_ending_in(site, format("blocked from %s", text_join(&blockers, ", ")));
}
