#include "core/text.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>
#include <sys/un.h>

static const char digits[] = "0123456789abcdef";

struct lt_text lt_text_in(char *buffer, size_t size)
{
    *buffer = '\0';
    return (struct lt_text){buffer, buffer + size - 1};
}

static void add(struct lt_text *text, const char *string, size_t limit)
{
    size_t room = (size_t)(text->last - text->at), length = strnlen(string, limit < room ? limit : room);

    memcpy(text->at, string, length);
    text->at += length;
    *text->at = '\0';
}

void lt_text_add(struct lt_text *text, const char *string)
{
    add(text, string, SIZE_MAX);
}

void lt_text_path(struct lt_text *text, const char *path)
{
    size_t room = (size_t)(text->last - text->at), length = strlen(path);

    if (length > room && room > 16) {
        add(text, path, room / 3);
        lt_text_add(text, "...");
        path += length - (size_t)(text->last - text->at);
    }
    lt_text_add(text, path);
}

static void add_number(struct lt_text *text, uint64_t number, unsigned base, int width)
{
    char buffer[24], *first = buffer + sizeof buffer - 1;

    for (*first = '\0'; number || width > 0; number /= base, width--)
        *--first = digits[number % base];
    lt_text_add(text, first);
}

void lt_text_vprintf(struct lt_text *text, const char *format, va_list values)
{
    for (const char *percent; (percent = strchr(format, '%')); format++) {
        bool is_long;

        add(text, format, (size_t)(percent - format));
        format = percent + 1;
        int width = (int)lt_parse_number(&format, 10);
        format += is_long = *format == 'l';
        if (*format == 's')
            lt_text_add(text, va_arg(values, const char *));
        else
            add_number(text, is_long ? va_arg(values, unsigned long) : va_arg(values, unsigned),
                       *format == 'x' ? 16 : 10, width ? width : 1);
    }
    lt_text_add(text, format);
}

void lt_text_printf(struct lt_text *text, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    lt_text_vprintf(text, format, values);
    va_end(values);
}

struct lt_text lt_format(char *buffer, size_t size, const char *format, ...)
{
    struct lt_text text = lt_text_in(buffer, size);
    va_list values;

    va_start(values, format);
    lt_text_vprintf(&text, format, values);
    va_end(values);
    return text;
}

void lt_text_ipv6(struct lt_text *text, const char *before, const uint8_t bytes[16])
{
    int skipped = 0; /* 1 inside the run of zeros that "::" stands for, 2 after it */

    lt_text_printf(text, "%s[", before);
    for (size_t i = 0; i < 16; i += 2) {
        unsigned group = (unsigned)bytes[i] << 8 | bytes[i + 1];

        if (!group && skipped < 2) {
            lt_text_add(text, skipped ? "" : "::");
            skipped = 1;
            continue;
        }
        lt_text_printf(text, "%s%x", i == 0 || skipped == 1 ? "" : ":", group);
        skipped += skipped == 1;
    }
    lt_text_add(text, "]");
}

void lt_text_address(struct lt_text *text, const char *before, const struct sockaddr *address, size_t size)
{
    const struct sockaddr_in *ipv4 = (const void *)address;
    const struct sockaddr_in6 *ipv6 = (const void *)address;
    const char *path = ((const struct sockaddr_un *)(const void *)address)->sun_path;
    size_t path_offset = offsetof(struct sockaddr_un, sun_path);

    if (address->sa_family == AF_INET && ipv4->sin_port) {
        const uint8_t *bytes = (const uint8_t *)&ipv4->sin_addr;

        lt_text_printf(text, "%s%u.%u.%u.%u:%u", before, bytes[0], bytes[1], bytes[2], bytes[3],
                       ntohs(ipv4->sin_port));
    } else if (address->sa_family == AF_INET6 && ipv6->sin6_port) {
        lt_text_ipv6(text, before, ipv6->sin6_addr.s6_addr);
        lt_text_printf(text, ":%u", ntohs(ipv6->sin6_port));
    } else if (address->sa_family == AF_UNIX && size > path_offset + 1) {
        size_t abstract = !*path;

        lt_text_printf(text, "%s%s", before, abstract ? "@" : "");
        add(text, path + abstract, size - path_offset - abstract);
    }
}

uint64_t lt_parse_number(const char **text, unsigned base)
{
    uint64_t number = 0;

    for (const char *digit; (digit = memchr(digits, **text, base)); ++*text)
        number = number * base + (uint64_t)(digit - digits);
    return number;
}
