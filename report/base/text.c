#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

char *format(const char *pattern, ...)
{
    va_list arguments;

    va_start(arguments, pattern);
    size_t size = (size_t)vsnprintf(NULL, 0, pattern, arguments) + 1;
    va_end(arguments);
    char *text = memory_allocate(size);
    va_start(arguments, pattern);
    vsnprintf(text, size, pattern, arguments);
    va_end(arguments);
    return text;
}

char *text_copy(const char *text, size_t length)
{
    return memcpy(memory_allocate(length + 1), text, length);
}

char *text_join(const struct list *texts, const char *separator)
{
    size_t size = 1;
    char *end;

    FOR_EACH(const char *, text, *texts)
        size += strlen(text) + strlen(separator);
    char *joined = end = memory_allocate(size);
    FOR_EACH(const char *, text, *texts)
        end = stpcpy(stpcpy(end, text_at ? separator : ""), text);
    return joined;
}

/* Returns the length of the UTF-8 character at `bytes`, or zero if it is not one. */
static size_t decode(const unsigned char *bytes, uint32_t *point)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *bytes < 0x80   ? 1
                    : *bytes < 0xc0 ? 0
                    : *bytes < 0xe0 ? 2
                    : *bytes < 0xf0 ? 3
                    : *bytes < 0xf8 ? 4
                                    : 0;

    *point = length == 1 ? *bytes : *bytes & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3fU);
    }
    return *point < lowest[length] || *point > 0x10ffff || (*point >= 0xd800 && *point <= 0xdfff) ? 0
                                                                                                  : length;
}

/* The last two ranges reorder the text around them. */
static bool is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

static size_t plain_length(const char *text, bool controls_too)
{
    uint32_t point;
    size_t length = 0, step;

    while (text[length] && (step = decode((const unsigned char *)text + length, &point)) &&
           !(controls_too && is_control(point)))
        length += step;
    return length;
}

static const char *escape(const char *text, bool controls_too)
{
    char *end;

    if (!text[plain_length(text, controls_too)])
        return text;
    char *escaped = end = memory_allocate(strlen(text) * 4 + 1);
    while (*text) {
        size_t length = plain_length(text, controls_too);

        end = mempcpy(end, text, length);
        text += length;
        if (*text)
            end += snprintf(end, 5, "\\x%02x", (unsigned char)*text++);
    }
    return escaped;
}

const char *intern(const char *text)
{
    static struct map texts;

    if (!text)
        return NULL;
    text = escape(text, false);
    void **place = map_place(&texts, text, strlen(text));
    if (!*place)
        *place = text_copy(text, strlen(text));
    return *place;
}

const char *text_printable(const char *text)
{
    return text ? escape(text, true) : NULL;
}

const char *text_for_shell(const char *text)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    char *end;

    if (*text && !text[strspn(text, safe)])
        return text;
    char *word = end = memory_allocate(strlen(text) * 4 + 3);
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    *end = '\'';
    return word;
}

const char *text_lower(const char *text)
{
    char *lower = text ? text_copy(text, strlen(text)) : NULL;

    for (char *at = lower; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);

    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_directory(const char *path)
{
    return text_copy(path, (size_t)(path_base(path) - path));
}

bool pattern_matches(const char *pattern, const char *text)
{
    bool anchored = *pattern == '^';

    if (!text || !*text)
        return false;
    for (pattern += anchored;; pattern++, anchored = false) {
        size_t length = strcspn(pattern, "*$"), left = strlen(text);

        if (pattern[length] == '$')
            return (anchored ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        text =
            anchored ? (strncmp(text, pattern, length) ? NULL : text) : memmem(text, left, pattern, length);
        if (!text)
            return false;
        text += length;
        if (!*(pattern += length))
            return true;
    }
}

int text_compare(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

void texts_sort(struct list *texts)
{
    list_sort(texts, by_text);
}

const char *text_counted(unsigned long long count, const char *noun)
{
    return format("%llu %s%s", count, noun,
                  count == 1                                      ? ""
                  : text_ends(noun, "s") || text_ends(noun, "ch") ? "es"
                                                                  : "s");
}

const char *size_text(unsigned long long bytes)
{
    static const char units[] = "KMGTPE";
    double size = (double)bytes / 1024;
    size_t unit = 0;

    while (size >= 1024) {
        size /= 1024;
        unit++;
    }
    return bytes < 1024 ? text_counted(bytes, "byte") : format("%.1f %cB", size, units[unit]);
}

FILE *capture_begin(struct capture *capture)
{
    capture->stream = open_memstream(&capture->bytes, &capture->size);
    if (!capture->stream)
        memory_exhausted();
    return capture->stream;
}

char *capture_end(struct capture *capture)
{
    if (ferror(capture->stream) || fclose(capture->stream) != 0 || !capture->bytes)
        memory_exhausted();
    return capture->bytes;
}

const char *capture_text(struct capture *capture)
{
    char *bytes = capture_end(capture), *text = text_copy(bytes, capture->size);

    free(bytes);
    return text;
}
