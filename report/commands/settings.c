#include "commands/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yaml.h>

#include "base/files.h"
#include "base/text.h"
#include "symbols/source.h"

enum {
    MAX_SETTINGS_KB = 64
};

enum shape {
    VERSION,
    ONE_PATH,
    PATHS,
    PATTERNS, /* of which those with a slash are paths */
    WORDS,    /* that the option takes as one list */
};

static const struct key {
    const char *name;
    enum shape shape;
} keys[] = {{"baseline", ONE_PATH}, {"suppressions", PATHS}, {"kinds", WORDS},
            {"project", PATTERNS},  {"fail-on", WORDS},      {"version", VERSION}};

/* As short as it can be from the current directory, since reports repeat it. */
static const char *from_root(const char *path)
{
    char here[PATH_MAX];

    return *path == '/' || (getcwd(here, sizeof here) && strcmp(format("%s/", here), source_root()) == 0)
               ? path
               : format("%s%s", source_root(), path);
}

static const char *place_of(yaml_mark_t mark)
{
    return format("%s:%zu", from_root(SETTINGS_FILE), mark.line + 1);
}

static const char *text_of(const yaml_node_t *node)
{
    const char *text = node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;

    return text && *text && strlen(text) == node->data.scalar.length ? format("%s", text) : NULL;
}

static const char *add_value(const struct key *key, const yaml_node_t *node, struct list *values)
{
    const char *text = text_of(node);

    if (!text)
        return format("%s: %s needs %s", place_of(node->start_mark), key->name,
                      key->shape <= ONE_PATH ? "one value" : "a value, or a list of them as in [a, b]");
    if (key->shape == VERSION && strcmp(text, format("%d", SETTINGS_VERSION)) != 0)
        return format("%s: this leaktrail reads settings of version %d", place_of(node->start_mark),
                      SETTINGS_VERSION);
    if (key->shape == ONE_PATH || key->shape == PATHS ||
        (key->shape == PATTERNS && strchr(text, '/') && *text != '*'))
        text = from_root(text);
    list_add(values, text);
    return NULL;
}

static const char *read_setting(yaml_document_t *document, const yaml_node_pair_t *pair,
                                struct list *settings)
{
    const yaml_node_t *name = yaml_document_get_node(document, pair->key),
                      *value = yaml_document_get_node(document, pair->value);
    const char *text = text_of(name), *place = place_of(name->start_mark), *error = NULL;
    const struct key *key = keys;
    struct list values = {0};

    while (key < keys + COUNT(keys) && text_compare(key->name, text) != 0)
        key++;
    if (key == keys + COUNT(keys))
        return format(
            "%s: '%s' is no setting; choose from baseline, suppressions, kinds, project and fail-on", place,
            text ? text : "");
    FOR_EACH(const struct setting *, earlier, *settings)
        if (earlier->name == key->name)
            return format("%s: %s is set already, at %s", place, key->name, earlier->place);
    if (value->type != YAML_SEQUENCE_NODE || key->shape <= ONE_PATH)
        error = add_value(key, value, &values);
    else
        for (const yaml_node_item_t *item = value->data.sequence.items.start;
             !error && item < value->data.sequence.items.top; item++)
            error = add_value(key, yaml_document_get_node(document, *item), &values);
    if (key->shape == WORDS && values.count > 1) {
        values.items[0] = text_join(&values, ",");
        values.count = 1;
    }
    list_add(settings, COPY((struct setting){key->name, place, values}));
    return error;
}

static const char *read_document(yaml_document_t *document, struct list *settings)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    const char *error = NULL;

    if (root->type == YAML_SCALAR_NODE && !root->data.scalar.length)
        return NULL;
    if (root->type != YAML_MAPPING_NODE)
        return format("%s: expected NAME: VALUE, as in `baseline: leaktrail-baseline.jsonl`",
                      place_of(root->start_mark));
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         !error && pair < root->data.mapping.pairs.top; pair++)
        error = read_setting(document, pair, settings);
    return error;
}

/* For a wrong byte, libyaml gives only an offset. */
static const char *syntax_error(const yaml_parser_t *parser, const char *bytes)
{
    yaml_mark_t mark = parser->problem_mark;

    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        mark.line += bytes[i] == '\n';
    return format(
        "%s: this is not valid YAML: %s%s", place_of(mark), parser->problem,
        parser->context ? format(", %s from line %zu", parser->context, parser->context_mark.line + 1) : "");
}

const char *settings_read(struct list *settings)
{
    const char *path = from_root(SETTINGS_FILE), *error;
    yaml_document_t document;
    yaml_parser_t parser;
    struct stat status;
    char *bytes;
    size_t size;

    if (lstat(path, &status) != 0)
        return NULL;
    if (stat(path, &status) == 0 && status.st_size > (off_t)MAX_SETTINGS_KB * 1024)
        return format("%s: it is larger than the limit of %d KB", path, MAX_SETTINGS_KB);
    if ((error = file_read(path, &bytes, &size)))
        return format("%s: %s", path, error);
    if (!yaml_parser_initialize(&parser))
        memory_exhausted();
    yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, size);
    for (bool has_more = true; has_more && !error;) {
        if (!yaml_parser_load(&parser, &document)) {
            error = syntax_error(&parser, bytes);
            break;
        }
        if ((has_more = yaml_document_get_root_node(&document)))
            error = read_document(&document, settings);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    return error;
}
