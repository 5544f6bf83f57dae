/* The findings that a project has accepted, as sorted JSON Lines. Errors are returned as text. */
#pragma once

#include <jansson.h>

#include "result.h"

#define ANY_COUNT UINT64_MAX

struct entry {
    enum problem problem;
    const char *kind, *test;
    const struct site *site;
    const struct site *native; /* this and the next as in a finding */
    uint64_t count, live, per_rank;
    uint64_t ranks;   /* its job_size, or zero if it is from no parallel job */
    const char *line; /* as it was read; NULL if it is not from one line */
    /* For the comparison: */
    uint64_t used;
    bool exact;   /* some finding has this very site */
    bool resized; /* its blocks are all still there, with the site of another size */
};

/* It stands for no finding, only for blocks that a later scan may find lost. */
static inline bool is_concealed_only(const struct entry *entry)
{
    return !entry->count && entry->live;
}

/* The keys that say which finding a line is about, which exact suppressions have too. */
const char *parse_identity(json_t *object, struct entry *entry);
json_t *identity_json(const struct entry *entry);
/* Takes the object over. */
const char *json_line(json_t *object, size_t flags);

const char *read_baseline(const char *path, struct list *entries);

struct written {
    size_t findings, concealed, kept;
};

/* Writes the findings that fail and the concealed ones, and keeps those of the `old` entries whose count is
 * "any". With `update`, it also keeps those that the run did not put to the test. */
const char *write_baseline(const char *path, struct result *result, const struct list *old, bool update,
                           struct written *written);
