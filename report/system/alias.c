#include "system/alias.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/text.h"

#define SPECIAL ":;$"

static const char *link_in(const char *cache, const char *directory)
{
    const char *name = format("%s/leaktrail/prefix-%08lx", cache,
                              crc32(0, (const Bytef *)directory, (uInt)strlen(directory)));

    if (*cache != '/' || strpbrk(cache, SPECIAL) || directory_make(path_directory(name)))
        return NULL;
    return symlink(directory, name) == 0 || file_is_same(directory, name) ? name : NULL;
}

const char *alias_for_loader(const char *directory)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

    if (!strpbrk(directory, SPECIAL))
        return directory;
    if (cache && *cache)
        return link_in(cache, directory);
    return home ? link_in(format("%s/.cache", home), directory) : NULL;
}
