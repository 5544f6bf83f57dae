#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

struct content {
    char *bytes; /* followed by a zero */
    size_t size;
};

/* Pipes are read too, so the size is not always known beforehand. */
static const char *read_all(FILE *file, struct content *content)
{
    const size_t limit = (size_t)MAX_TEXT_FILE_MB << 20;
    struct stat status;
    size_t expected = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;

    for (size_t capacity = expected + 4096; expected <= limit && content->size <= limit; capacity *= 2) {
        char *larger = memory_allocate(capacity + 1);

        content->bytes = memcpy(larger, content->bytes, content->size);
        content->size += fread(larger + content->size, 1, capacity - content->size, file);
        if (content->size < capacity && content->size <= limit)
            return ferror(file) ? strerror(errno) : NULL;
    }
    return format("it is larger than the limit of %d MB", MAX_TEXT_FILE_MB);
}

const char *file_read(const char *path, char **bytes, size_t *size)
{
    struct content content = {"", 0};
    FILE *file = fopen(path, "re");
    const char *error = file ? read_all(file, &content) : strerror(errno);

    if (file)
        fclose(file);
    *bytes = error ? "" : content.bytes;
    if (size)
        *size = error ? 0 : content.size;
    return error;
}

/* Windows PowerShell saves redirected output as UTF-16. */
static const char *decode(struct content *content)
{
    if (text_starts(content->bytes, "\xff\xfe") || text_starts(content->bytes, "\xfe\xff")) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        size_t room = content->size * 2;
        char *text = memory_allocate(room + 1), *end = text;

        if (converter != (iconv_t)-1) {
            iconv(converter, &content->bytes, &content->size, &end, &room);
            iconv_close(converter);
        }
        if (content->size)
            return "it is not valid UTF-16; save it as UTF-8";
        *content = (struct content){text, (size_t)(end - text)};
    }
    return memchr(content->bytes, 0, content->size) ? "it is not a text file" : NULL;
}

/* A byte-order mark can start any line, in files that were joined. A no-break space comes from pasting. */
static size_t blank_at(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\f' || *text == '\x1a')
        return 1;
    return text_starts(text, "\xef\xbb\xbf") ? 3 : text_starts(text, "\xc2\xa0") ? 2 : 0;
}

static char *trim(char *text)
{
    while (blank_at(text))
        text += blank_at(text);
    char *end = text;
    for (char *at = text; *at;) {
        if (blank_at(at))
            at += blank_at(at);
        else
            end = ++at;
    }
    *end = '\0';
    return text;
}

static bool is_conflict_marker(const char *text)
{
    return text_starts(text, "<<<<<<<") || text_starts(text, "=======") || text_starts(text, ">>>>>>>") ||
           text_starts(text, "|||||||");
}

const char *file_read_lines(const char *path, struct list *lines)
{
    struct content content;
    const char *error = file_read(path, &content.bytes, &content.size);
    size_t number = 1;

    if (error || (error = decode(&content)))
        return format("%s: %s", path, error);
    for (char *text = content.bytes, *next; *text; text = next, number++) {
        size_t length = strcspn(text, "\r\n");

        next = text + length + (text_starts(text + length, "\r\n") ? 2 : text[length] != '\0');
        text[length] = '\0';
        if (length > (size_t)MAX_LINE_KB << 10)
            return format("%s:%zu: the line is longer than the limit of %d KB", path, number, MAX_LINE_KB);
        if (!*(text = trim(text)))
            continue;
        if (is_conflict_marker(text))
            return format("%s:%zu: this is a merge conflict marker", path, number);
        list_add(lines, COPY((struct line){text, number}));
    }
    return NULL;
}

static const char *write_and_close(FILE *file, const char *bytes, size_t size, bool durable)
{
    const char *error = NULL;

    if (!file)
        return strerror(errno);
    fwrite(bytes, 1, size, file);
    if (fflush(file) != 0 || ferror(file) || (durable && fsync(fileno(file)) != 0))
        error = strerror(errno);
    return fclose(file) != 0 && !error ? strerror(errno) : error;
}

const char *file_replace(const char *path, const char *bytes, size_t size, unsigned mode)
{
    char resolved[PATH_MAX];
    struct stat status;
    bool exists = stat(path, &status) == 0;
    mode_t mask = umask(0);
    const char *error;
    int fd;

    umask(mask);
    if (exists && !S_ISREG(status.st_mode))
        return write_and_close(fopen(path, "we"), bytes, size, false);
    if (exists && realpath(path, resolved))
        path = resolved;
    char *draft = format("%s.XXXXXX", path);
    if ((fd = mkstemp(draft)) < 0)
        return strerror(errno);
    fchmod(fd, exists ? status.st_mode & 0777 : mode & ~mask);
    if (!(error = write_and_close(fdopen(fd, "w"), bytes, size, true)) && rename(draft, path) != 0)
        error = strerror(errno);
    if (error)
        unlink(draft);
    return error;
}

const char *file_append(const char *path, const char *bytes, size_t size)
{
    return write_and_close(fopen(path, "ae"), bytes, size, false);
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool path_is_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || file_is_same(a, b) ||
           (strcmp(path_base(a), path_base(b)) == 0 &&
            file_is_same(format("%s.", path_directory(a)), format("%s.", path_directory(b))));
}

bool directory_list(const char *path, const char *prefix, struct list *names)
{
    DIR *directory = opendir(path);

    if (!directory)
        return false;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.' && text_starts(entry->d_name, prefix))
            list_add(names, format("%s", entry->d_name));
    closedir(directory);
    texts_sort(names);
    return true;
}

const char *directory_make(const char *path)
{
    char *prefix = format("%s/", path);
    struct stat status;

    for (char *slash = prefix; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return strerror(errno);
        *slash = '/';
    }
    return stat(prefix, &status) == 0 ? NULL : strerror(errno);
}

const char *path_of_program(const char *name)
{
    for (const char *path = strchr(name, '/') ? NULL : getenv("PATH"); path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        const char *candidate = format("%.*s/%s", length ? (int)length : 1, length ? path : ".", name);
        struct stat status;

        if (access(candidate, X_OK) == 0 && stat(candidate, &status) == 0 && S_ISREG(status.st_mode))
            return candidate;
        path += length;
    }
    return name;
}

const char *directory_temporary(void)
{
    const char *path = getenv("TMPDIR");

    return path && *path ? path : "/tmp";
}
