#include "symbols/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

static void cut_clone_suffix(char *symbol)
{
    static const char *const suffixes[] = {".isra", ".cold",       ".part",        ".constprop", ".lto_priv",
                                           ".llvm", ".localalias", ".specialized", ".__uniq"};

    for (size_t i = 0; i < COUNT(suffixes); i++) {
        char *at = strstr(symbol, suffixes[i]);

        if (at && (at[strlen(suffixes[i])] == '.' || !at[strlen(suffixes[i])]))
            *at = '\0';
    }
}

const char *name_readable(const char *symbol)
{
    char *bare = text_copy(symbol, strcspn(symbol, "@")), *demangled;
    int status;

    cut_clone_suffix(bare);
    demangled = text_starts(bare, "_Z") ? __cxa_demangle(bare, NULL, NULL, &status) : NULL;
    const char *name = intern(demangled ? demangled : bare);
    free(demangled);
    return name;
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Returns the place after the bracket that closes the one at `at`. */
static const char *skip_brackets(const char *at)
{
    const char *pair = strchr("<>()[]{}", *at);
    int depth = 0;

    do
        depth += (*at == pair[0]) - (*at == pair[1] && at[-1] != '-');
    while (*++at && depth > 0);
    return at;
}

/* An operator's own brackets and spaces belong to its name. */
static size_t operator_length(const char *at)
{
    size_t length = strlen("operator");

    if (!text_starts(at, "operator") || is_word(at[length]))
        return 0;
    if (text_starts(at + length, "()"))
        return length + 2;
    return length +
           (at[length] == ' ' ? strcspn(at + length, "(<") : strspn(at + length, "<>=!+-*/%^&|~[],"));
}

/* Rust ends a name with ::h and a hash of its build. */
static void cut_rust_hash(char *name)
{
    const size_t digits = 16, length = strlen(name);

    if (length > digits + 3 && text_starts(name + length - digits - 3, "::h") &&
        strspn(name + length - digits, "0123456789abcdef") == digits)
        name[length - digits - 3] = '\0';
}

const char *name_plain(const char *readable)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *name = memory_allocate(strlen(readable) * 4 + 1), *end = name;
    bool past_parameters = false;

    for (const char *at = readable; *at;) {
        size_t length = at == readable || !is_word(at[-1]) ? operator_length(at) : 0;

        if (length) {
            end = mempcpy(end, at, length);
            at += length + (at[length] == ' ');
        } else if (text_starts(at, anonymous)) {
            at += strlen(anonymous);
        } else if (text_starts(at, "$_")) { /* clang's name for a lambda */
            end = stpcpy(end, "{}");
            at += 2 + strspn(at + 2, "0123456789");
        } else if (strchr("<([{", *at)) {
            end = stpcpy(end, *at == '{' ? "{}" : ""); /* a lambda, whose number moves with the code */
            past_parameters |= *at == '(' && end > name && !text_starts(name, "decltype");
            at = skip_brackets(at);
        } else if (*at == ' ') {
            /* What came before was a return type, or what follows is a qualifier. */
            at += past_parameters ? 1 + strspn(at + 1, "constvlaie&") : 1;
            end = past_parameters ? end : name;
        } else {
            *end++ = *at++;
        }
    }
    *end = '\0';
    cut_rust_hash(name);
    return intern(*name ? name : readable);
}

const char *module_stem(const char *path)
{
    const char *name = path_base(path);
    char *stem = text_copy(name, *name ? 1 + strcspn(name + 1, ".") : 0), *dash = strrchr(stem, '-');

    if (dash && dash > stem && dash[1] && !dash[1 + strspn(dash + 1, "0123456789abcdef")] &&
        (isdigit((unsigned char)dash[1]) || strlen(dash + 1) == 8))
        *dash = '\0';
    return intern(stem);
}
