#include "symbols/owner.h"

#include <fnmatch.h>

#include "base/files.h"
#include "base/text.h"
#include "symbols/installed.h"
#include "symbols/names.h"
#include "symbols/preload.h"

static struct map facts_by_path, asked, matched;
static struct map settled; /* the facts that say already why a program is not preloaded */
static struct list all_facts, patterns;

void file_facts_adopt(const struct file_facts *facts)
{
    *MAP_PLACE(&facts_by_path, facts->path) = (void *)facts;
    MAP_ADD(&settled, facts);
}

/* Version managers put an interpreter anywhere, with no mark of an installation around it. */
static struct file_facts *facts_of(const char *path, bool is_interpreter)
{
    path = intern(path);
    void **place = MAP_PLACE(&facts_by_path, path);

    if (!*place) {
        bool is_installed = is_interpreter || path_is_installed(path);

        *place = COPY((struct file_facts){path, elf_soname(path),
                                          is_installed && !path_is_from_source_root(path), NULL});
    }
    if (MAP_ADD(&asked, *place))
        list_add(&all_facts, *place);
    return *place;
}

struct list file_facts_so_far(void)
{
    return all_facts;
}

const char *path_soname(const char *path)
{
    const char *soname = facts_of(path, false)->soname;

    return soname ? soname : intern(path_base(path));
}

/* They go by the name that it was started with, since PATH may lead elsewhere when a pack is read. */
static const struct file_facts *facts_of_program(const char *name)
{
    name = intern(name);
    if (!MAP_GET(&facts_by_path, name)) {
        struct file_facts *copy = COPY(*facts_of(path_of_program(name), false));

        copy->path = name;
        if (!MAP_GET(&facts_by_path, name))
            *MAP_PLACE(&facts_by_path, name) = copy;
    }
    struct file_facts *facts = facts_of(name, false);
    if (MAP_ADD(&settled, facts))
        facts->why_not_preloaded = elf_why_not_preloaded(path_of_program(name));
    return facts;
}

const char *program_why_not_preloaded(const char *name)
{
    return name ? facts_of_program(name)->why_not_preloaded : NULL;
}

/* "mypkg.io" names mypkg/io/, mypkg/io.py and mypkg/io.cpython-311-x86_64-linux-gnu.so. */
static bool names_package(const char *pattern, const char *path)
{
    const char *directory = python_packages_of(path);
    char *package = format("%s", pattern);

    for (char *dot = package; (dot = strchr(dot, '.'));)
        *dot = '/';
    return directory && fnmatch(format("%s[./]*", package), path + strlen(directory), 0) == 0;
}

/* A pattern stands for a whole name, so "libfabric" does not name libfabrication.so. */
static bool names(const char *pattern, const struct file_facts *facts)
{
    if (strchr(pattern, '/'))
        return fnmatch(pattern, facts->path, FNM_LEADING_DIR) == 0;
    return fnmatch(pattern, path_base(facts->path), 0) == 0 ||
           fnmatch(pattern, module_stem(facts->path), 0) == 0 ||
           (facts->soname && (fnmatch(pattern, facts->soname, 0) == 0 ||
                              text_starts(facts->soname, format("%s.", pattern)))) ||
           names_package(pattern, facts->path);
}

static bool is_named(const struct file_facts *facts)
{
    static struct map answers;
    bool **answer = (bool **)MAP_PLACE(&answers, facts);

    if (*answer)
        return **answer;
    *answer = NEW(bool);
    FOR_EACH(const char *, pattern, patterns) {
        if (names(pattern, facts)) {
            MAP_ADD(&matched, pattern);
            **answer = true;
        }
    }
    return **answer;
}

static bool is_project(const struct file_facts *facts)
{
    return is_named(facts) || !facts->is_dependency;
}

bool path_is_named(const char *path)
{
    return is_named(facts_of(path, false));
}

bool path_is_project(const char *path)
{
    return !path || is_project(facts_of(path, false));
}

bool program_is_project(const char *name)
{
    return is_project(facts_of_program(name)) || path_is_named(path_of_program(name));
}

bool module_is_project(const struct dump *dump, const struct lt_module_record *module)
{
    return is_project(facts_of(dump_string(dump, module->path), module->flags & LT_MODULE_RUNS_SCRIPTS));
}

void project_add_pattern(const char *pattern)
{
    size_t length = strlen(pattern);

    while (length > 1 && pattern[length - 1] == '/')
        length--;
    if (length)
        list_add(&patterns, text_copy(pattern, length));
}

struct list project_unmatched_patterns(void)
{
    struct list unmatched = {0};

    FOR_EACH(const char *, pattern, patterns)
        if (!MAP_GET(&matched, pattern))
            list_add(&unmatched, pattern);
    return unmatched;
}
