/* The hooks through which GoogleTest is followed. Each hands its call on unchanged, unless it is part of a
 * line that --repeat has added or that --gtest_brief does without.
 *
 * The exported ones cost other programs a comparison. printf() is not among them: it could only be handed on
 * as vprintf(), which would bypass a library that replaces it. It is redirected in GoogleTest's own object,
 * once that has printed a tag. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "bind/patch.h"
#include "core/environment.h"
#include "format/known.h"
#include "os/libc.h"
#include "runners/gtest.h"
#include "runners/gtest_brief.h"
#include "runners/gtest_repeat.h"

/* What _FORTIFY_SOURCE calls instead. */
LT_EXPORT int __vprintf_chk(int flag, const char *format, va_list arguments);
LT_EXPORT int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments);

static bool notice(const char **format, va_list arguments, const void *caller);

static int printf_hook(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int result = lt_runs_gtest && notice(&format, arguments, __builtin_return_address(0))
                     ? 0
                     : REAL(vprintf)(format, arguments);
    va_end(arguments);
    return result;
}

static int checked_printf_hook(int flag, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int result = lt_runs_gtest && notice(&format, arguments, __builtin_return_address(0))
                     ? 0
                     : REAL(__vprintf_chk)(flag, format, arguments);
    va_end(arguments);
    return result;
}

/* For a call of the program's that has been held back. */
static void hand_on(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    REAL(vprintf)(format, arguments);
    va_end(arguments);
}

/* The format to print in place of this one, or NULL. `colour` is its argument, if it begins a colour. */
static const char *kept_part(const char *format, bool opens_line, const char *colour, const void *caller)
{
    if (lt_gtest_hides(format, opens_line))
        return NULL;
    if (!lt_gtest_is_brief())
        return format;
    if ((format = lt_gtest_brief_format(format, &colour, caller)) && colour)
        hand_on(LT_GTEST_COLOUR, colour);
    return format;
}

/* Compilers turn a printf() of a bare line end into this. */
static int putchar_hook(int character)
{
    return lt_runs_gtest && character == '\n' && !kept_part("\n", false, NULL, NULL)
               ? character
               : REAL(putchar)(character);
}

/* The hook hands its call on as another function, so both must come from the same library. They do not with a
 * sanitizer that is linked into the program: it has its own printf(), which calls our vprintf(). */
static void redirect(const struct lt_image *image, const char *name, const char *handed_on_as, void *hook)
{
    const struct link_map *definer = lt_dso_defining(lt_first_dso(), name);

    if (definer == lt_dso_defining(lt_own_dso()->l_next, handed_on_as))
        lt_redirect(
            image,
            &(struct lt_redirection){(uintptr_t)lt_symbol_from(definer, name), (uintptr_t)hook, name, true},
            1);
}

/* `text` is one of GoogleTest's own strings. */
static void redirect_printf(const void *text, bool hides_lines)
{
    static bool done;
    const struct link_map *map;
    struct lt_image image;

    if (done || !lt_enter())
        return;
    done = true;
    lt_lock();
    if ((map = lt_dso_at((uintptr_t)text)) && lt_image_of(map, &image)) {
        redirect(&image, "printf", "vprintf", (void *)printf_hook);
        redirect(&image, "__printf_chk", "__vprintf_chk", (void *)checked_printf_hook);
        if (hides_lines)
            redirect(&image, "putchar", "putchar", (void *)putchar_hook);
    }
    lt_leave_locked();
}

/* Returns true if the text is not to be printed. It may change the format. */
__attribute__((noinline)) static bool notice(const char **format, va_list arguments, const void *caller)
{
    const char *first = NULL, *second = NULL;
    va_list copy;

    if (!*format)
        return false;
    bool takes_two = lt_gtest_wants_strings(*format);
    if (takes_two || (lt_gtest_is_brief() && strcmp(*format, LT_GTEST_COLOUR) == 0)) {
        va_copy(copy, arguments);
        first = va_arg(copy, const char *);
        second = takes_two ? va_arg(copy, const char *) : NULL;
        va_end(copy);
    }
    bool opens_line = lt_gtest_prints(*format, first, second);
    if (opens_line)
        redirect_printf(*format, false);
    return !(*format = kept_part(*format, opens_line, takes_two ? NULL : first, caller));
}

/* <stdio.h> has an inline vprintf() when optimising. */
LT_EXPORT int lt_vprintf(const char *format, va_list arguments) __asm__("vprintf");

int lt_vprintf(const char *format, va_list arguments)
{
    return lt_runs_gtest && notice(&format, arguments, __builtin_return_address(0))
               ? 0
               : REAL(vprintf)(format, arguments);
}

LT_EXPORT int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    return lt_runs_gtest && stream == stdout && notice(&format, arguments, __builtin_return_address(0))
               ? 0
               : REAL(vfprintf)(stream, format, arguments);
}

int __vprintf_chk(int flag, const char *format, va_list arguments)
{
    return lt_runs_gtest && notice(&format, arguments, __builtin_return_address(0))
               ? 0
               : REAL(__vprintf_chk)(flag, format, arguments);
}

int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments)
{
    return lt_runs_gtest && stream == stdout && notice(&format, arguments, __builtin_return_address(0))
               ? 0
               : REAL(__vfprintf_chk)(stream, flag, format, arguments);
}

/* Compilers turn a printf() of a plain line into this. */
LT_EXPORT int puts(const char *line)
{
    if (!lt_runs_gtest)
        return REAL(puts)(line);
    lt_gtest_prints(line, NULL, NULL);
    return !kept_part(line, false, NULL, NULL) && !kept_part("\n", true, NULL, NULL) ? 0 : REAL(puts)(line);
}

/* Another library's IFUNC resolver runs before the loader has relocated us. */
static bool is_relocated(void)
{
    static const void *const volatile self = (const void *)&self;

    return self == &self;
}

/* This is how we learn that RUN_ALL_TESTS() has begun. */
LT_EXPORT char *getenv(const char *name)
{
    if (!is_relocated())
        return NULL; /* as glibc's does then, having no environment yet */
    if (lt_same_name(name, lt_gtest_variable) && (lt_gtest_start() || (lt_runs_gtest && lt_gtest_is_brief())))
        redirect_printf(name, true);
    char *value = REAL(getenv)(name);
    if (lt_same_name(name, lt_gtest_brief_variable))
        return (char *)lt_gtest_brief_take_over(value);
    if (lt_same_name(name, lt_gtest_filter_variable) && lt_environment_value("LEAKTRAIL_ONLY"))
        return (char *)lt_environment_value("LEAKTRAIL_ONLY");
    return !value && lt_same_name(name, lt_gtest_repeat_variable) ? (char *)lt_gtest_repeat_value() : value;
}
