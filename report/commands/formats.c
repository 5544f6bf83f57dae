#include "commands/formats.h"

#include "base/text.h"

static const struct {
    const char *name;
    renderer *render;
} formats[] = {
    {"text", render_text},   {"json", render_json},         {"junit", render_junit},
    {"sarif", render_sarif}, {"markdown", render_markdown}, {"html", render_html},
};

const char *format_names(void)
{
    struct list names = {0};

    for (size_t i = 0; i < COUNT(formats); i++)
        list_add(&names, formats[i].name);
    return text_join(&names, ", ");
}

const char *format_parse(const char *name, renderer **render)
{
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (strcmp(name, formats[i].name) == 0) {
            *render = formats[i].render;
            return NULL;
        }
    }
    return format("'%s' is no format; choose from %s", name, format_names());
}
