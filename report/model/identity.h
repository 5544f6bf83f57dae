/* The keys that say which finding a line of a baseline, or an exact suppression, is about. */
#pragma once

#include <jansson.h>

#include "model/finding.h"

#define SUPPRESSIONS_VERSION_LINE "# leaktrail suppressions, version "
#define SUPPRESSIONS_VERSION 2

struct identity {
    enum problem problem;
    enum lt_kind kind;
    const char *test;
    const struct site *site;
};

struct identity identity_of(const struct finding *finding);
/* Each returns NULL, or what is wrong. */
const char *identity_parse(json_t *object, struct identity *identity);
const char *site_parse(const json_t *object, const char *key, const struct site **site);
json_t *identity_json(struct identity identity);
/* The suppression that hides this finding and no other. */
const char *identity_rule(const struct finding *finding);
