#include "symbols/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"

enum {
    MAX_FILE = 8 << 20,
    MAX_TOTAL = 128 << 20,
    MAX_QUOTED = 160,
    LINES_PER_MARK = 32,
};

static const char *root;
static bool forbidden;

static const char *with_slash(const char *directory)
{
    return format("%s%s", directory, text_ends(directory, "/") ? "" : "/");
}

/* The nearest directory that has the file, from the current one upwards; or NULL. */
static const char *directory_with(const char *name)
{
    char path[PATH_MAX], *slash;

    for (bool known = getcwd(path, sizeof path); known && (slash = strrchr(path, '/')); *slash = '\0')
        if (access(format("%s/%s", path, name), F_OK) == 0)
            return with_slash(path);
    return NULL;
}

const char *source_root(void)
{
    const char *const marks[] = {".git", SETTINGS_FILE, "."};

    for (size_t i = 0; !root && i < COUNT(marks); i++)
        root = directory_with(marks[i]);
    return root ? root : "/";
}

const char *source_set_root(const char *directory)
{
    char path[PATH_MAX];

    if (!realpath(format("%s/", directory), path))
        return strerror(errno);
    root = with_slash(path);
    return NULL;
}

void source_forbid_quoting(void)
{
    forbidden = true;
}

static bool has_source_suffix(const char *path)
{
    static const char *const suffixes[] = {
        "c",   "h",  "cc",  "cpp", "cxx", "c++", "hh",  "hpp", "hxx", "h++", "inl", "ipp", "tcc", "cu", "cuh",
        "hip", "py", "pyx", "pxi", "rs",  "go",  "zig", "f",   "f77", "f90", "f95", "f03", "f08", "s"};
    const char *dot = strrchr(path_base(path), '.');

    for (size_t i = 0; dot && i < COUNT(suffixes); i++)
        if (strcasecmp(dot + 1, suffixes[i]) == 0)
            return true;
    return false;
}

static bool is_python_script(int fd)
{
    char start[128] = "";

    return pread(fd, start, sizeof start - 1, 0) > 0 && text_starts(start, "#!") &&
           memmem(start, strcspn(start, "\n"), "python", strlen("python"));
}

/* Containers often start in /, which is nobody's project. */
static bool is_in_project(const char *path)
{
    const char *top = source_root();

    return top[1] && text_starts(path, top) && !strstr(path + strlen(top) - 1, "/.");
}

/* The whole file, or NULL. A relative name comes from -ffile-prefix-map, or from Python. */
static char *read_source(const char *file)
{
    static size_t total;
    char path[PATH_MAX], *text = NULL;
    struct stat status;
    int fd;

    if (!realpath(file, path) && (*file == '/' || !realpath(format("%s%s", source_root(), file), path)))
        return NULL;
    /* Merely opening a device can have effects. */
    if (!is_in_project(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    size_t size = (size_t)status.st_size;
    if (size > MAX_FILE || total + size > MAX_TOTAL ||
        (fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW)) < 0)
        return NULL;
    if (has_source_suffix(path) || is_python_script(fd)) {
        total += size;
        text = memory_allocate(size + 1);
        if (read(fd, text, size) != (ssize_t)size || memchr(text, 0, size))
            text = NULL;
    }
    close(fd);
    return text;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\r\n");
    return *line ? line + (text_starts(line, "\r\n") ? 2 : 1) : NULL;
}

/* Where the first line starts, and every so many after it. */
static const struct list *marks_of(const char *file)
{
    static struct map files;
    struct list **marks = (struct list **)map_place(&files, file, strlen(file));
    size_t number = 0;

    if (*marks)
        return *marks;
    *marks = NEW(struct list);
    for (const char *line = read_source(file); line; line = next_line(line))
        if (number++ % LINES_PER_MARK == 0)
            list_add(*marks, line);
    return *marks;
}

static const char *tidy(const char *line)
{
    size_t length;
    bool cut;

    line += strspn(line, " \t\f");
    for (length = 0; length <= MAX_QUOTED && line[length] && !strchr("\r\n", line[length]);)
        length++;
    if ((cut = length > MAX_QUOTED))
        for (length = MAX_QUOTED; length && (line[length] & 0xc0) == 0x80;)
            length--;
    while (length && strchr(" \t\f", line[length - 1]))
        length--;
    char *text = format("%.*s%s", (int)length, line, cut ? "..." : "");
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return length ? intern(text) : NULL;
}

const char *source_line(const struct frame *frame)
{
    if (forbidden || !frame->file || !frame->line)
        return NULL;
    const struct list *marks = marks_of(frame->file);
    if ((frame->line - 1) / LINES_PER_MARK >= marks->count)
        return NULL;
    const char *line = marks->items[(frame->line - 1) / LINES_PER_MARK];
    for (unsigned left = (frame->line - 1) % LINES_PER_MARK; line && left > 0; left--)
        line = next_line(line);
    return line ? tidy(line) : NULL;
}
