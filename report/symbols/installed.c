#include "symbols/installed.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <jansson.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/map.h"
#include "base/text.h"
#include "interpose/format/known.h"
#include "symbols/names.h"
#include "symbols/source.h"

enum {
    MAX_UNITS = 512 /* a project's own units are among a binary's first */
};

static const char *const prefix_marks[] = {
#define LT_PREFIX(mark, reason) mark,
#include "interpose/format/known.def"
};

static const char *real_path(const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? format("%s", real) : NULL;
}

/* The paths below a directory that match the pattern. */
static struct list find_below(const char *directory, const char *pattern)
{
    char *quoted = memory_allocate(2 * strlen(directory) + 1), *end = quoted;
    struct list paths = {0};
    glob_t found;

    for (; *directory; *end++ = *directory++)
        if (strchr("*?[\\", *directory))
            *end++ = '\\';
    if (glob(format("%s%s", quoted, pattern), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            list_add(&paths, format("%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

/* `directory` ends in a slash. A checkout may lie inside a prefix, so the search upwards stops at the source
 * root. */
static bool is_in_prefix(const char *directory)
{
    static struct map known;
    void **place = map_place(&known, directory, strlen(directory));
    bool found = false;

    if (*place || strlen(directory) <= 1)
        return *place && *(bool *)*place;
    for (size_t i = 0; i < COUNT(prefix_marks); i++)
        found = found || find_below(directory, prefix_marks[i]).count;
    if (!found && strcmp(directory, source_root()) != 0)
        found = is_in_prefix(path_directory(text_copy(directory, strlen(directory) - 1)));
    *place = COPY(found);
    return found;
}

/* The innermost directory around the path that has the trait, with its slash; or NULL. */
static const char *directory_with(const char *path, enum lt_known_trait trait)
{
    for (const char *directory = path_directory(path); strlen(directory) > 1;
         directory = path_directory(text_copy(directory, strlen(directory) - 1)))
        if (lt_known(LT_BY_DIRECTORY, directory, trait))
            return directory;
    return NULL;
}

const char *python_packages_of(const char *path)
{
    return directory_with(path, LT_IS_PYTHON_PACKAGE);
}

/* A directory that is named like Python's library, and is there, must have Python's landmark. */
static bool is_in_python_library(const char *path)
{
    const char *directory = directory_with(path, LT_IS_PYTHON_LIBRARY);

    return directory && (access(directory, F_OK) != 0 || find_below(directory, lt_python_landmark).count);
}

static bool lies_in_installation(const char *path)
{
    return lt_known(LT_BY_PATH, path, LT_IS_SYSTEM) || directory_with(path, LT_IS_INSTALLED) ||
           is_in_python_library(path) || (*path == '/' && is_in_prefix(path_directory(path)));
}

bool path_is_installed(const char *path)
{
    const char *real = real_path(path);

    if (lt_known(LT_BY_PYTHON_FILE, path, LT_IS_PYTHON_TEST) && !python_packages_of(path))
        return false;
    /* `npm link` and the like put a link to the project among the installed packages. */
    return lt_known(LT_BY_PYTHON_FILE, path, LT_IS_SYSTEM) ||
           lt_known(LT_BY_LIBRARY, module_stem(path), LT_IS_SYSTEM) ||
           lies_in_installation(real ? real : path);
}

/* The source root is the current directory by default, so "/" is no evidence. */
static bool is_under_source_root(const char *path)
{
    const char *real = path && *path == '/' ? real_path(path) : NULL;

    return real && source_root()[1] && text_starts(format("%s/", real), source_root()) &&
           !lies_in_installation(real);
}

/* Returns NULL, or an Elf that has been read as far as it will be. */
static Elf *open_elf(const char *path)
{
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    Elf *elf = fd >= 0 && elf_version(EV_CURRENT) != EV_NONE ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;

    if (elf)
        elf_cntl(elf, ELF_C_FDDONE);
    if (fd >= 0)
        close(fd);
    return elf;
}

static bool was_compiled_there(const char *path)
{
    Elf *elf = open_elf(path);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    bool found = false;
    Dwarf_CU *at = NULL;
    Dwarf_Die unit;

    for (int count = 0; dwarf && !found && count < MAX_UNITS; count++) {
        Dwarf_Attribute attribute;

        if (dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) != 0)
            break;
        const char *name = dwarf_diename(&unit),
                   *directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
        found =
            is_under_source_root(name && directory && *name != '/' ? format("%s/%s", directory, name) : name);
    }
    dwarf_end(dwarf);
    elf_end(elf);
    return found;
}

static const char *path_of_url(const char *url)
{
    if (!url || !text_starts(url, "file://"))
        return NULL;
    char *path = format("%s", url + strlen("file://")), *end = path;

    for (const char *at = path; *at; at++) {
        bool is_escape = *at == '%' && at[1] && at[2];

        *end++ = (char)(is_escape ? strtol(text_copy(at + 1, 2), NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    *end = '\0';
    return path;
}

/* The lines of RECORD, each after a line break, for each package there that pip installed from the source
 * root. */
static const struct list *own_packages_in(const char *directory)
{
    static struct map known;
    void **place = map_place(&known, directory, strlen(directory));
    struct list origins = *place ? (struct list){0} : find_below(directory, lt_pip_origin);

    if (!*place)
        *place = NEW(struct list);
    FOR_EACH(const char *, origin, origins) {
        json_t *object = json_load_file(origin, 0, NULL);
        const char *source = path_of_url(json_string_value(json_object_get(object, "url")));
        char *files;

        if (is_under_source_root(source) &&
            !file_read(format("%s%s", path_directory(origin), lt_pip_record), &files, NULL))
            list_add(*place, format("\n%s", files));
        json_decref(object);
    }
    return *place;
}

bool path_is_from_source_root(const char *path)
{
    const char *packages = python_packages_of(path);
    const struct list *records = packages ? own_packages_in(packages) : &(struct list){0};

    FOR_EACH(const char *, record, *records)
        if (strstr(record, format("\n%s,", path + strlen(packages))))
            return true;
    /* Unpacking libc's debug information would take longer than the rest of a report. */
    return !lt_known(LT_BY_FILE_NAME, path, LT_IS_RUNTIME) && was_compiled_there(path);
}

const char *elf_soname(const char *path)
{
    Elf *elf = open_elf(path);
    const char *soname = NULL;

    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Dyn entry;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC
                             ? elf_getdata(section, NULL)
                             : NULL;

        for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
            if (entry.d_tag == DT_SONAME)
                soname = intern(elf_strptr(elf, header.sh_link, entry.d_un.d_val));
    }
    elf_end(elf);
    return soname;
}
