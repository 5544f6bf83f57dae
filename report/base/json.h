#pragma once

#include <jansson.h>

#include "base/list.h"

json_t *list_to_json(const struct list *items, json_t *(*convert)(const void *));
json_t *texts_to_json(const struct list *texts);
/* Interned. Takes the object over. */
const char *json_line(json_t *object, size_t flags);
