/* Builds short strings without stdio. Text that does not fit is cut, and always ends with a zero. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

struct sockaddr;

struct lt_text {
    char *at, *last;
};

struct lt_text lt_text_in(char *buffer, size_t size);
void lt_text_add(struct lt_text *text, const char *string);
/* Like lt_text_add(), but what does not fit is taken from the middle. */
void lt_text_path(struct lt_text *text, const char *path);
/* Formats may have %s, %u, %x, %lu and %lx, and a width that is filled with zeros, as in %016lx. */
__attribute__((format(printf, 2, 3))) void lt_text_printf(struct lt_text *text, const char *format, ...);
void lt_text_vprintf(struct lt_text *text, const char *format, va_list values);
/* Like snprintf(), and returns the text so that more can be added. */
__attribute__((format(printf, 3, 4))) struct lt_text lt_format(char *buffer, size_t size, const char *format,
                                                               ...);
/* Each adds `before`, then the value. */
void lt_text_ipv6(struct lt_text *text, const char *before, const uint8_t bytes[16]);
void lt_text_address(struct lt_text *text, const char *before, const struct sockaddr *address, size_t size);

/* Reads digits in base 10 or 16 and moves past them. */
uint64_t lt_parse_number(const char **text, unsigned base);
