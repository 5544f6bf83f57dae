#include "render/formats.h"

#include "base/text.h"

static const struct output_format formats[] = {
    {"text", render_text},   {"json", render_json},         {"junit", render_junit},
    {"sarif", render_sarif}, {"markdown", render_markdown}, {"html", render_html},
};

#define FORMATS (sizeof formats / sizeof *formats)

const struct output_format *format_named(const char *name)
{
    for (size_t i = 0; i < FORMATS; i++)
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
    return NULL;
}

const char *format_names(void)
{
    struct list names = {0};

    for (size_t i = 0; i < FORMATS; i++)
        list_add(&names, formats[i].name);
    return join(&names, FORMATS, ", ");
}
