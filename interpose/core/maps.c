#include "core/maps.h"

#include <errno.h>
#include <fcntl.h>

#include "core/pool.h"
#include "core/text.h"

static const char *next_field(const char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* start-end permissions offset device inode path */
static bool add_line(struct lt_maps *maps, const char *at)
{
    struct lt_area *areas = lt_grow(maps->areas, &maps->capacity, maps->count + 1, sizeof *areas), area;

    if (!areas)
        return false;
    maps->areas = areas;
    area.range.start = lt_parse_number(&at, 16);
    at++;
    area.range.end = lt_parse_number(&at, 16);
    at = next_field(at);
    area.readable = at[0] == 'r';
    area.writable = at[1] == 'w';
    area.shared = at[3] == 's';
    const char *path = next_field(next_field(next_field(next_field(at))));
    area.anonymous = !*path || (*path == '[' && path[1] != 'v') || strncmp(path, "/dev/zero", 9) == 0 ||
                     strncmp(path, "/anon_hugepage", 14) == 0;
    areas[maps->count++] = area;
    return true;
}

static int read_lines(int fd, void *maps)
{
    static char buffer[4096];
    char line[128]; /* enough to reach the start of the path */
    size_t length = 0;
    long size;

    while ((size = lt_read(fd, buffer, sizeof buffer)) > 0) {
        for (long i = 0; i < size; i++) {
            if (buffer[i] == '\n') {
                line[length] = '\0';
                length = 0;
                if (!add_line(maps, line))
                    return ENOMEM;
            } else if (length < sizeof line - 1) {
                line[length++] = buffer[i];
            }
        }
    }
    return size < 0 ? errno : 0;
}

bool lt_maps_read(struct lt_maps *maps)
{
    *maps = (struct lt_maps){0};
    errno = lt_with_file("/proc/thread-self/maps", O_RDONLY, read_lines, maps);
    return errno == 0;
}

void lt_maps_free(struct lt_maps *maps)
{
    lt_free(maps->areas, maps->capacity * sizeof *maps->areas);
}

const struct lt_area *lt_maps_from(const struct lt_maps *maps, uintptr_t address)
{
    size_t low = 0, high = maps->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (maps->areas[middle].range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < maps->count ? &maps->areas[low] : NULL;
}
