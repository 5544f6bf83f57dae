#include "core/environment.h"

#include <limits.h>

#include "core/guard.h"
#include "core/text.h"
#include "format/known.h"
#include "os/image.h"

#define OURS "LEAKTRAIL_"
#define MARK OURS "HIDDEN=1"
#define WAS OURS "WAS_" /* comes before the program's own entry for a list that we have added to */

enum {
    MAX_KEPT = 32,
    MAX_ROOM = 8192,
};

/* Copies, since a program that sets its title overwrites the originals. */
static char text[4 * PATH_MAX], *text_end = text, *kept[MAX_KEPT];
static size_t kept_count;
static const char *library;

/* The variables that are lists, and what we put first in each. */
static struct list {
    const char *name, *item;
} lists[3];
static size_t list_count;

static bool starts(const char *entry, const char *prefix)
{
    return strncmp(entry, prefix, strlen(prefix)) == 0;
}

static const char *value_if(const char *entry, const char *name)
{
    return starts(entry, name) && entry[strlen(name)] == '=' ? entry + strlen(name) + 1 : NULL;
}

/* The place of the variable, or of the NULL at the end. */
static size_t find(char *const *environment, const char *name)
{
    size_t at = 0;

    while (environment && environment[at] && !value_if(environment[at], name))
        at++;
    return at;
}

static const char *value_in(char *const *environment, const char *name)
{
    const char *entry = environment ? environment[find(environment, name)] : NULL;

    return entry ? value_if(entry, name) : NULL;
}

static char *keep(const char *first, const char *second)
{
    char *copy = text_end;
    size_t size = strlen(first) + strlen(second) + 1;

    if (size > (size_t)(text + sizeof text - copy))
        return NULL;
    lt_format(copy, size, "%s%s", first, second);
    text_end += size;
    return copy;
}

/* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
static void note_library(const char *name)
{
    static char directory[PATH_MAX];
    char *split;

    if (*name != '/' && lt_current_directory(directory, sizeof directory - 1))
        directory[strlen(directory)] = '/';
    if (!(library = keep(*name == '/' ? "" : directory, name)))
        return;
    lists[list_count++] = (struct list){"LD_PRELOAD", library};
    lists[list_count++] = (struct list){lt_asan_variable, lt_asan_option};
    if (strchr(library, ' ') && (split = keep(library, "")) && strrchr(split, '/')) {
        lists[0].item = strrchr(split, '/') + 1;
        *strrchr(split, '/') = '\0';
        lists[list_count++] = (struct list){"LD_LIBRARY_PATH", split};
    }
}

static bool may_be_ours(const char *entry)
{
    for (size_t i = 0; i < list_count; i++)
        if (value_if(entry, lists[i].name))
            return true;
    return starts(entry, OURS);
}

/* A static program between our parent and us may have changed the order, and then nothing is hidden. */
static void hide(void)
{
    char **mark = environ;

    while (*mark && may_be_ours(*mark) && strcmp(*mark, MARK) != 0)
        mark++;
    if (!*mark || strcmp(*mark, MARK) != 0)
        return;
    for (char **entry = environ; entry < mark; entry++)
        for (size_t i = 0; starts(*entry, WAS) && i < list_count; i++)
            if (value_if(*entry + strlen(WAS), lists[i].name) && value_in(mark, lists[i].name))
                mark[find(mark, lists[i].name)] = *entry + strlen(WAS);
    environ = mark + 1;
}

void lt_environment_start(void)
{
    const struct link_map *own = lt_own_dso();

    if (own)
        note_library(own->l_name);
    for (char **entry = environ; *entry && kept_count < MAX_KEPT - 1; entry++)
        if (starts(*entry, OURS) && !starts(*entry, WAS) && strcmp(*entry, MARK) != 0 &&
            (kept[kept_count] = keep(*entry, "")))
            kept_count++;
    hide();
}

const char *lt_environment_value(const char *name)
{
    return value_in(kept, name);
}

/* The entries, with the mark and the NULL. */
static size_t entries_for(char *const *environment)
{
    size_t count = 0;

    while (environment && environment[count])
        count++;
    return kept_count + list_count + count + 2;
}

/* After a chroot, the loader would complain of a library that is not there. */
static bool lacks_ours(char *const *environment)
{
    return library && (!environment || environment == environ || lt_readable((uintptr_t)environment)) &&
           !value_in(environment, OURS "RUN") && !value_in(environment, OURS "DIR") && lt_may_read(library);
}

size_t lt_environment_room(char *const *environment)
{
    int saved_errno = errno;
    bool lacks = lacks_ours(environment);
    size_t bytes = 0;

    errno = saved_errno;
    if (!lacks)
        return 1;
    for (const struct list *list = lists; list < lists + list_count; list++) {
        const char *own = value_in(environment, list->name);

        bytes += sizeof WAS + strlen(list->item) + 2 * (strlen(list->name) + (own ? strlen(own) : 0) + 3);
    }
    size_t length = entries_for(environment) + bytes / sizeof(char *) + 1;
    return length > MAX_ROOM ? 1 : length;
}

char *const *lt_environment_watched(char *const *environment, char **room, size_t length)
{
    size_t entries = length > 1 ? entries_for(environment) : length;

    if (entries >= length)
        return environment;
    char **own = room + kept_count + list_count + 1, *at = (char *)(room + entries),
         *end = (char *)(room + length);

    memcpy(room, kept, kept_count * sizeof *room);
    own[-1] = MARK;
    if (environment)
        memcpy(own, environment, (size_t)(room + entries - own) * sizeof *room);
    room[entries - 1] = NULL;
    for (size_t i = 0; i < list_count; i++) {
        const char *name = lists[i].name, *value = value_in(own, name);

        room[kept_count + i] = at;
        if (value) {
            at = lt_format(at, (size_t)(end - at), WAS "%s=%s", name, value).at + 1;
            own[find(own, name)] = at;
        }
        at = lt_format(at, (size_t)(end - at), "%s=%s%s%s", name, lists[i].item, value && *value ? ":" : "",
                       value ? value : "")
                 .at +
             1;
    }
    return room;
}

/* Not on the stack, since a signal handler may jump out of system(). */
static char **lent;

char **lt_environment_lend(void)
{
    size_t length = lent && environ == lent ? 1 : lt_environment_room(environ);
    int saved_errno = errno;
    char **own = environ;

    if (length > 1 && !lt_other_threads() && (lent || (lent = lt_map(MAX_ROOM * sizeof *lent, -1, 0))))
        environ = (char **)lt_environment_watched(own, lent, length);
    errno = saved_errno;
    return own;
}

void lt_environment_take_back(char **own)
{
    if (lent && environ == lent)
        environ = own;
}
