#include "symbols/python_names.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "model/result.h"
#include "symbols/origin.h"

/* A `def` or a `class`. Its decorators are not among its lines. */
struct definition {
    const char *name, *prefix; /* the prefix of the names inside it */
    const struct definition *outer;
    size_t indent;
    unsigned first, body, last; /* lines; `body` is the one with the colon */
    bool has_block;             /* nothing follows the colon there */
};

struct scanner {
    const char *at;
    unsigned line;
};

static void advance(struct scanner *scanner)
{
    scanner->line += *scanner->at++ == '\n';
}

static void skip_escape(struct scanner *scanner)
{
    scanner->at += scanner->at[1] == '\r' ? 2 : 1;
    if (*scanner->at)
        advance(scanner);
}

/* Before 3.12, a formatted string cannot hold its own quotes, so it ends as any other does. */
static void skip_string(struct scanner *scanner)
{
    const char quotes[] = {*scanner->at, *scanner->at, *scanner->at};
    size_t length = strncmp(scanner->at, quotes, 3) == 0 ? 3 : 1;

    scanner->at += length;
    while (*scanner->at && strncmp(scanner->at, quotes, length) != 0) {
        if (*scanner->at == '\\')
            skip_escape(scanner);
        else
            advance(scanner);
    }
    scanner->at += *scanner->at ? length : 0;
}

/* Stops at the end of the logical line, and returns the last character of its code. */
static char skip_statement(struct scanner *scanner)
{
    char last = 0;

    for (int depth = 0; *scanner->at && (*scanner->at != '\n' || depth > 0);) {
        char c = *scanner->at;

        depth += !!strchr("([{", c) - !!strchr(")]}", c);
        if (c != '#' && !isspace((unsigned char)c))
            last = c;
        if (c == '#')
            scanner->at += strcspn(scanner->at, "\n");
        else if (c == '"' || c == '\'')
            skip_string(scanner);
        else if (c == '\\')
            skip_escape(scanner);
        else
            advance(scanner);
    }
    return last;
}

static bool take_word(const char **text, const char *word)
{
    size_t length = strlen(word);

    if (!text_starts(*text, word) || !isblank((unsigned char)(*text)[length]))
        return false;
    *text += length + strspn(*text + length, " \t");
    return true;
}

static struct definition *definition_at(const char *text, const struct definition *outer)
{
    bool is_class = take_word(&text, "class");

    take_word(&text, "async");
    if (!is_class && !take_word(&text, "def"))
        return NULL;
    struct definition *definition = NEW(struct definition);
    definition->outer = outer;
    definition->name = text_copy(text, strcspn(text, " \t\r\n\\(:"));
    definition->prefix =
        format("%s%s%s", outer ? outer->prefix : "", definition->name, is_class ? "." : ".<locals>.");
    return definition;
}

static struct list find_definitions(const char *text)
{
    enum {
        MAX_DEPTH = 100 /* as in Python */
    };
    struct scanner scanner = {text, 1};
    struct definition *open[MAX_DEPTH];
    struct list definitions = {0};
    size_t depth = 0;

    while (*scanner.at) {
        size_t indent = strspn(scanner.at, " \t\f");
        const char *start = scanner.at + indent;
        unsigned first = scanner.line;
        char last = skip_statement(&scanner);
        struct definition *definition;

        while (last && depth && open[depth - 1]->indent >= indent)
            depth--;
        if (depth < MAX_DEPTH && (definition = definition_at(start, depth ? open[depth - 1] : NULL))) {
            definition->indent = indent;
            definition->first = first;
            definition->body = scanner.line;
            definition->has_block = last == ':';
            list_add(&definitions, open[depth++] = definition);
        }
        for (size_t i = 0; last && i < depth; i++)
            open[i]->last = scanner.line;
        if (*scanner.at)
            advance(&scanner);
    }
    return definitions;
}

static const char *read_source(const char *path)
{
    struct stat status;
    char *text = "";

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        file_read(path, &text, NULL);
    return text_starts(text, "\xef\xbb\xbf") ? text + 3 : text;
}

static const struct list *definitions_in(const char *path)
{
    static struct map files;
    void **place = map_place(&files, path, strlen(path));

    if (!*place) {
        struct list *definitions = *place = NEW(struct list);

        *definitions = find_definitions(read_source(path));
    }
    return *place;
}

/* A lambda or a comprehension has no line of its own. Among a definition's parameters it is outside that. */
static const char *prefix_at(const struct list *definitions, unsigned line)
{
    const char *prefix = "";

    FOR_EACH(const struct definition *, definition, *definitions)
        if (line >= definition->body + definition->has_block && line <= definition->last)
            prefix = definition->prefix;
    return prefix;
}

const char *python_name(const struct dump *dump, const struct lt_python_frame_record *frame,
                        struct list *warnings)
{
    const char *name = intern(dump_string(dump, frame->function)), *path = dump_string(dump, frame->file);

    if (!frame->first_line || *path == '<' || strcmp(name, "<module>") == 0)
        return name;
    const struct list *definitions = definitions_in(path);
    if (*name == '<')
        return intern(format("%s%s", prefix_at(definitions, frame->first_line), name));
    FOR_EACH(const struct definition *, definition, *definitions) {
        if (definition->first < frame->first_line)
            continue;
        if (intern(definition->name) == name)
            return intern(format("%s%s", definition->outer ? definition->outer->prefix : "", name));
        break;
    }
    if (origin_of_python(path) == PROJECT)
        remark_add_once(warnings,
                        format("methods in %s are named without their classes: the file is missing or has "
                               "changed, and Python 3.10 keeps only their own names",
                               path),
                        "Judge or pack the dumps before the sources change.");
    return name;
}
