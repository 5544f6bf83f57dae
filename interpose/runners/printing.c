/* The hooks through which GoogleTest is followed. Each hands its call on unchanged.
 *
 * The exported ones cost other programs a comparison. printf() is not among them: it could only be handed on
 * as vprintf(), which would bypass a library that replaces it. It is redirected in GoogleTest's own object,
 * once that has printed a tag. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "bind/patch.h"
#include "os/arch.h"
#include "os/libc.h"
#include "runners/gtest.h"

/* What _FORTIFY_SOURCE calls instead. */
LT_EXPORT int __vprintf_chk(int flag, const char *format, va_list arguments);
LT_EXPORT int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments);

static void notice(const char *format, va_list arguments);

static int printf_hook(const char *format, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, format);
    if (lt_runs_gtest)
        notice(format, arguments);
    result = REAL(vprintf)(format, arguments);
    va_end(arguments);
    return result;
}

static int checked_printf_hook(int flag, const char *format, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, format);
    if (lt_runs_gtest)
        notice(format, arguments);
    result = REAL(__vprintf_chk)(flag, format, arguments);
    va_end(arguments);
    return result;
}

/* By name, since a reference that is bound lazily may not hold the function yet. */
static void redirect(const struct lt_image *image, const char *name, uintptr_t hook)
{
    static const Elf64_Sxword tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    const Elf64_Sym *symbols = lt_dynamic_address(image->map, DT_SYMTAB);
    const char *names = lt_dynamic_address(image->map, DT_STRTAB);

    for (size_t table = 0; table < LT_COUNT(tables); table++) {
        const Elf64_Rela *entry = lt_dynamic_address(image->map, tables[table][0]);

        for (size_t left = lt_dynamic_value(image->map, tables[table][1]) / sizeof *entry; left--; entry++) {
            uintptr_t *slot = (uintptr_t *)(image->map->l_addr + entry->r_offset);

            /* The program's own pointers to it may have been given other values since. */
            if (lt_relocation_holds_address(ELF64_R_TYPE(entry->r_info)) &&
                lt_same_name(names + symbols[ELF64_R_SYM(entry->r_info)].st_name, name) &&
                (tables[table][0] == DT_JMPREL ||
                 *slot == (uintptr_t)lt_symbol_from(lt_first_object(), name)))
                lt_patch(image, slot, hook);
        }
    }
}

/* Whether the function that the program gets is from the library that we would hand on to. A sanitizer that
 * is linked into the program has its own, and that calls our vprintf(). */
static bool can_stand_in(const char *name, const char *handed_on_as)
{
    return lt_object_defining(lt_first_object(), name) ==
           lt_object_defining(lt_own_object()->l_next, handed_on_as);
}

static void redirect_printf(const void *tag)
{
    static bool done;
    const struct link_map *map;
    struct lt_image image;

    if (done || !lt_enter())
        return;
    done = true;
    lt_lock();
    if ((map = lt_object_at((uintptr_t)tag)) && lt_image_of(map, &image)) {
        if (can_stand_in("printf", "vprintf"))
            redirect(&image, "printf", (uintptr_t)printf_hook);
        if (can_stand_in("__printf_chk", "__vprintf_chk"))
            redirect(&image, "__printf_chk", (uintptr_t)checked_printf_hook);
    }
    lt_leave_locked();
}

__attribute__((noinline)) static void notice(const char *format, va_list arguments)
{
    const char *first = NULL, *second = NULL;
    va_list copy;

    if (!format)
        return;
    if (lt_gtest_wants_strings(format)) {
        va_copy(copy, arguments);
        first = va_arg(copy, const char *);
        second = va_arg(copy, const char *);
        va_end(copy);
    }
    if (lt_gtest_prints(format, first, second))
        redirect_printf(format);
}

/* <stdio.h> has an inline vprintf() when optimising. */
LT_EXPORT int lt_vprintf(const char *format, va_list arguments) __asm__("vprintf");

int lt_vprintf(const char *format, va_list arguments)
{
    if (lt_runs_gtest)
        notice(format, arguments);
    return REAL(vprintf)(format, arguments);
}

LT_EXPORT int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    if (lt_runs_gtest && stream == stdout)
        notice(format, arguments);
    return REAL(vfprintf)(stream, format, arguments);
}

int __vprintf_chk(int flag, const char *format, va_list arguments)
{
    if (lt_runs_gtest)
        notice(format, arguments);
    return REAL(__vprintf_chk)(flag, format, arguments);
}

int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments)
{
    if (lt_runs_gtest && stream == stdout)
        notice(format, arguments);
    return REAL(__vfprintf_chk)(stream, flag, format, arguments);
}

/* Compilers turn a printf() of a plain line into this. */
LT_EXPORT int puts(const char *line)
{
    if (lt_runs_gtest)
        lt_gtest_prints(line, NULL, NULL);
    return REAL(puts)(line);
}

/* Another library's IFUNC resolver runs before the loader has relocated us. */
static bool is_relocated(void)
{
    static const void *const volatile self = (const void *)&self;

    return self == &self;
}

/* RUN_ALL_TESTS() asks for this variable before anything else, whatever printer it has. */
LT_EXPORT char *getenv(const char *name)
{
    if (!is_relocated())
        return NULL; /* as glibc's does then, having no environment yet */
    if (lt_same_name(name, "GTEST_SHARD_STATUS_FILE"))
        lt_gtest_start();
    return REAL(getenv)(name);
}
