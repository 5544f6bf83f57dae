#include "render/checkout.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "model/postmortem.h"
#include "symbols/installed.h"
#include "symbols/source.h"

const char *path_normal(const char *path)
{
    char *normal = memory_allocate(strlen(path) + 2), *start = normal, *end;

    if (*path == '/')
        *start++ = '/';
    for (end = start; *(path += strspn(path, "/")); path += strcspn(path, "/")) {
        size_t length = strcspn(path, "/");

        if (length == 2 && text_starts(path, "..")) {
            while (end > start && *--end != '/')
                continue;
        } else if (length != 1 || *path != '.') {
            end = mempcpy(end > start ? stpcpy(end, "/") : end, path, length);
        }
    }
    *end = '\0';
    return normal;
}

/* A virtual environment often lies inside the checkout, and its files are often named like the project's. */
static bool is_installed(const char *file)
{
    return python_packages_of(file);
}

static const char *below_root(const char *path)
{
    const char *root = source_root();

    return root[1] && text_starts(path, root) && path[strlen(root)] ? path + strlen(root) : NULL;
}

/* Code scanning does not follow links, so the file's real name is wanted. */
static const char *real_file(const char *path)
{
    char real[PATH_MAX];
    struct stat status;

    return realpath(path, real) && stat(real, &status) == 0 && S_ISREG(status.st_mode)
               ? intern(below_root(real))
               : NULL;
}

static const char *real_file_at(const char *relative)
{
    return real_file(format("%s%s", source_root(), relative));
}

const char *checkout_file(const char *file)
{
    const char *path = real_file(file);

    return path || *file == '/' ? path : real_file_at(file);
}

static const char *in_this_root(const char *file)
{
    const char *path = real_file(file);

    return path ? path : below_root(path_normal(file));
}

/* The longest end of the path that names a file of the repository. */
static const char *known_tail(const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail, '/')) {
        tail += *tail == '/';
        if (real_file_at(tail))
            return tail;
    }
    return NULL;
}

struct survey {
    struct checkout checkout;
    struct map seen;
    struct map doubtful_roots; /* known only by a file's bare name, which any library may share */
    bool is_certain;
};

static void survey_file(struct survey *survey, const char *file)
{
    const char *path, *tail;

    if (in_this_root(file)) {
        survey->is_certain = true;
    } else if ((tail = known_tail(path = path_normal(file)))) {
        bool has_directory = strchr(tail, '/') != NULL;

        *map_place(has_directory ? &survey->checkout.other_roots : &survey->doubtful_roots, path,
                   (size_t)(tail - path)) = survey;
        survey->is_certain |= has_directory;
    }
}

static void survey_stack(struct survey *survey, const struct list *stack)
{
    if (MAP_ADD(&survey->seen, stack))
        FOR_EACH(const struct frame *, frame, *stack)
            if (frame->origin == PROJECT && frame->file && *frame->file == '/' &&
                MAP_ADD(&survey->seen, frame->file) && !is_installed(frame->file))
                survey_file(survey, frame->file);
}

static void survey_findings(struct survey *survey, const struct list *findings)
{
    FOR_EACH(const struct finding *, finding, *findings) {
        survey_stack(survey, finding->stack);
        FOR_EACH(const struct related *, related, finding->related)
            survey_stack(survey, related->stack);
    }
}

struct checkout checkout_find(const struct result *result)
{
    struct survey survey = {0};

    survey_findings(&survey, &result->findings);
    FOR_EACH(const struct postmortem *, postmortem, result->postmortems)
        survey_findings(&survey, &postmortem->held);
    return (struct checkout){.other_roots =
                                 survey.is_certain ? survey.checkout.other_roots : survey.doubtful_roots};
}

static const char *locate(const struct checkout *checkout, const char *file)
{
    const char *path = path_normal(file), *found;

    if (is_installed(file))
        return NULL;
    if (*file != '/')
        return (found = known_tail(path)) ? real_file_at(found) : NULL;
    if ((found = in_this_root(file)))
        return found;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (slash[1] && map_get(&checkout->other_roots, path, (size_t)(slash + 1 - path)))
            return (found = real_file_at(slash + 1)) ? found : slash + 1;
    return NULL;
}

const char *checkout_path(struct checkout *checkout, const struct frame *frame)
{
    /* The system's debug files have relative names too, and a container's checkout may have been at /. */
    if (!frame->file || (frame->origin != PROJECT && !below_root(frame->file)))
        return NULL;
    const char **known = (const char **)map_place(&checkout->paths, frame->file, strlen(frame->file));
    if (!*known && !(*known = locate(checkout, frame->file)))
        *known = "";
    return **known ? *known : NULL;
}

const struct frame *checkout_frame(struct checkout *checkout, const struct frame *frame)
{
    const char *path = checkout_path(checkout, frame);

    if (!path)
        return frame;
    struct frame *copy = MAP_OBJECT(&checkout->frames, frame, struct frame);
    if (!copy->file) {
        *copy = *frame;
        copy->file = format("%s%s", source_root(), path);
    }
    return copy;
}

const struct list *checkout_stack(struct checkout *checkout, const struct list *stack)
{
    struct list *copy = MAP_OBJECT(&checkout->stacks, stack, struct list);

    if (!copy->count)
        FOR_EACH(const struct frame *, frame, *stack)
            list_add(copy, checkout_frame(checkout, frame));
    return copy;
}

const struct frame *checkout_own_frame(struct checkout *checkout, const struct list *stack)
{
    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == PROJECT && frame->line && checkout_path(checkout, frame))
            return frame;
    return NULL;
}

const struct frame *checkout_best_frame(struct checkout *checkout, const struct list *stack)
{
    const struct frame *best = checkout_own_frame(checkout, stack);

    FOR_EACH(const struct frame *, frame, *stack)
        if (frame->origin == PROJECT ? !best || best->origin == DEPENDENCY
                                     : frame->origin == DEPENDENCY && !best)
            best = frame;
    return best || !stack->count ? best : stack->items[0];
}
