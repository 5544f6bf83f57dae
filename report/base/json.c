#include "base/json.h"

#include <stdlib.h>

#include "base/text.h"

json_t *list_to_json(const struct list *items, json_t *(*convert)(const void *))
{
    json_t *array = json_array();

    FOR_EACH(const void *, item, *items)
        json_array_append_new(array, convert(item));
    return array;
}

static json_t *text_json(const void *item)
{
    return json_string(item);
}

json_t *texts_to_json(const struct list *texts)
{
    return list_to_json(texts, text_json);
}

const char *json_line(json_t *object, size_t flags)
{
    char *text = json_dumps(object, flags);
    const char *line = intern(text);

    if (!text)
        memory_exhausted();
    free(text);
    json_decref(object);
    return line;
}
