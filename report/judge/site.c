#include "judge/site.h"

#include <ctype.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "symbols/names.h"
#include "symbols/origin.h"
#include "symbols/python_names.h"

enum {
    MAX_MISSING = 3
};

const struct site *site_from_names(struct list names, size_t acquirer, bool loose)
{
    struct site *site = NEW(struct site);

    names = without_python_version(&names, &acquirer, &loose);
    *site = (struct site){names, acquirer ? acquirer : names.count, intern(join(&names, names.count, " < ")),
                          loose};
    return site;
}

/* The type of a descriptor's target, without what changes from run to run. */
static const char *target_type(const char *target)
{
    const char *socket = strstr(target, "socket");
    size_t length = strlen(target);

    if (starts_with(target, "/memfd:"))
        return "memfd";
    if (starts_with(target, "/dev/") && !starts_with(target, "/dev/shm/")) {
        while (length && strchr("0123456789/", target[length - 1]))
            length--;
        return copy_text(target, length);
    }
    if (*target == '/')
        return "file";
    if (starts_with(target, "anon_inode:")) {
        target += strlen("anon_inode:");
        target += *target == '[';
        return copy_text(target, strcspn(target, "]"));
    }
    if (socket)
        return copy_text(target, (size_t)(socket - target) + strlen("socket"));
    return *target ? copy_text(target, strcspn(target, ":")) : "unknown";
}

static const char *module_or(const char *name, const struct frame *frame)
{
    return name ? name : module_stem(frame->module ? frame->module : "unknown");
}

/* Whether the frame's caller is in the same installed library, whose inner workings an update may change. */
static bool is_internal(const struct frame *frame, const struct frame *caller)
{
    return frame->origin == SYSTEM && caller && caller->origin == SYSTEM && caller->python == frame->python &&
           caller->module == frame->module && !starts_tests(caller);
}

/* Python's calls always leave a frame, and what one runtime function calls in another is not in a site
 * anyway. */
static bool may_hide_names(const struct list *stack, size_t index)
{
    const struct frame *frame = stack->items[index], *callee = index ? stack->items[index - 1] : NULL;

    return frame->after_gap &&
           !(callee && (callee->python || (callee->origin == RUNTIME && frame->origin == RUNTIME)));
}

struct builder {
    struct list names;
    size_t acquirer;
    bool loose;
};

/* Recursion, and functions that the compiler split, repeat a name. */
static void add_name(struct builder *site, const char *name, bool of_project)
{
    if (!(name = without_comprehensions(name)))
        return;
    if (!site->names.count || site->names.items[site->names.count - 1] != name)
        list_add(&site->names, name);
    if (of_project && !site->acquirer)
        site->acquirer = site->names.count;
}

static void add_frames(struct builder *site, const struct list *stack, bool has_python)
{
    const char *python = intern(lt_interpreter_site), *main_name = intern("main");
    const struct frame *frame;

    FOR_EACH(frame, *stack) {
        const struct frame *caller = frame_at + 1 < stack->count ? stack->items[frame_at + 1] : NULL;
        bool begun = site->names.count > 0;

        if (site->names.count == SITE_NAMES)
            return;
        site->loose |= may_hide_names(stack, frame_at);
        if (begun && starts_tests(frame))
            return;
        if (frame->origin == INTERPRETER && !has_python) {
            /* Beyond here lie only the interpreter's frames, which tell nothing about the Python code. */
            if (begun && site->names.items[site->names.count - 1] != python)
                return;
            add_name(site, python, false);
        } else if (frame->origin == RUNNER && !begun &&
                   (!frame->name || lt_known(LT_BY_FUNCTION, frame->name, LT_IS_TEST_CALLER))) {
            add_name(site, intern(lt_gtest_site), false);
        } else if (frame->origin == PROJECT || (frame->origin == RUNNER && !begun)) {
            add_name(site, module_or(frame->name, frame), frame->origin == PROJECT);
        } else if (frame->origin == SYSTEM && !is_internal(frame, caller)) {
            bool from_header = frame->module && !is_system_path(frame->module);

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
    const struct frame *frame;
    bool has_python = false;

    FOR_EACH(frame, *stack)
        has_python |= frame->python;
    add_frames(&site, stack, has_python);
    if (!site.names.count)
        add_name(&site, module_or(NULL, stack->items[0]), false);
    return site_from_names(site.names, site.acquirer, site.loose);
}

const struct site *site_of(const struct list *stack, const char *target)
{
    static struct map known;
    struct list names = {0};
    void **place;

    if (!stack->count) {
        list_add(&names, intern(format("[%s]", target_type(target))));
        return site_from_names(names, 1, false);
    }
    place = map_place(&known, &stack, sizeof(void *));
    if (!*place)
        *place = (void *)site_of_stack(stack);
    return *place;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

const struct site *site_with_blockers(const struct site *site, const struct list *stacks)
{
    struct list blockers = {0}, names = {0};
    const struct list *stack;
    struct map seen = {0};

    FOR_EACH(stack, *stacks) {
        const struct site *own = site_of(stack, "");
        const char *name = own->names.items[own->acquirer - 1];
        void **place = map_place(&seen, &name, sizeof name);

        if (!*place)
            list_add(&blockers, *place = (void *)name);
    }
    if (!blockers.count)
        return site;
    list_sort(&blockers, by_text);
    for (size_t i = 0; i < site->names.count && i < SITE_NAMES - 1; i++)
        list_add(&names, site->names.items[i]);
    list_add(&names, intern(format("[blocked from %s]", join(&blockers, blockers.count, ", "))));
    return site_from_names(names, 0, site->loose);
}

static bool both_are(const char *a, const char *b, enum lt_known_trait trait)
{
    return lt_known(LT_BY_FUNCTION, a, trait) && lt_known(LT_BY_FUNCTION, b, trait);
}

/* DOCTEST_ANON_FUNC_2::helper may be an earlier build's DOCTEST_ANON_FUNC_4::helper. */
static bool may_be_same(const char *a, const char *b)
{
    if (a == b)
        return true;
    if (both_are(a, b, LT_IS_NUMBERED_TEST))
        return strcmp(a + strcspn(a, ":"), b + strcspn(b, ":")) == 0;
    return both_are(a, b, LT_IS_MERGED_TEST);
}

static bool differ_in_tests_names(const struct list *a, const struct list *b)
{
    size_t same = 0;

    while (same < a->count && same < b->count && may_be_same(a->items[same], b->items[same]))
        same++;
    return same == a->count && same == b->count;
}

static bool lacks_few_of(const struct site *loose, const struct site *other)
{
    const struct list *fewer = &loose->names, *more = &other->names;
    size_t matched = 0, missing = 0;

    if (!loose->loose)
        return false;
    /* A thread's or a test's whole function may have been one tail call. */
    if (lt_known(LT_BY_SITE, loose->text, LT_IS_BARE_CALLER))
        return more->count <= MAX_MISSING && *other->text != '[';

    for (size_t i = 0; i < more->count; i++) {
        if (matched < fewer->count && may_be_same(fewer->items[matched], more->items[i]))
            matched++;
        else
            missing++;
    }
    /* A full site was cut short, so the other may reach callers that it does not show. */
    return matched > 0 && missing <= MAX_MISSING &&
           (matched == fewer->count || (more->count == SITE_NAMES && fewer->count - matched <= missing &&
                                        fewer->items[matched - 1] == more->items[more->count - 1]));
}

bool sites_alike(const struct site *a, const struct site *b)
{
    return differ_in_tests_names(&a->names, &b->names) || lacks_few_of(a, b) || lacks_few_of(b, a);
}
