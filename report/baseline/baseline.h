/* The findings that a project has accepted, as sorted JSON Lines. Errors are returned as text. */
#pragma once

#include "account/policy.h"
#include "model/identity.h"
#include "model/result.h"

#define BASELINE_VERSION 2
#define ENTRY_VERSION 1 /* version 2 only adds the first line, so that the others stay as they are */
#define ANY_COUNT UINT64_MAX

struct entry {
    struct identity id;
    const struct site *native; /* this and the next as in a finding */
    uint64_t count, live, per_rank;
    uint64_t ranks;   /* its job_size, or zero if it is from no parallel job */
    const char *line; /* as it was read; NULL if it is not from one line */
};

/* It stands for no finding, only for blocks that a later scan may find lost. */
static inline bool entry_is_unfreed_only(const struct entry *entry)
{
    return !entry->count && entry->live;
}

struct sight sight_of_version_1(void);
const char *sight_parse(const json_t *object, struct sight *sight);
const char *sight_line(const struct sight *sight);

const char *baseline_read(const char *path, struct list *entries, struct sight *sight);
/* Adds an entry, or raises the figures of the one with its identity. `known` goes with the list. */
void entries_add(struct list *entries, struct map *known, const struct entry *entry);

/* The result, with a status for each finding. The accepted ones pass, and those that are fixed are added. */
struct result baseline_compare(const struct result *result, const struct list *entries);
/* Copies of the findings, with `accepted` set from the entries of their own tests. */
struct list baseline_accept(const struct list *findings, const struct list *entries);
/* Whether the result would have the entry's finding, if that were still there. */
bool entry_was_tested(const struct entry *entry, const struct result *result);

struct written {
    size_t findings, unfreed, kept;
};

/* Writes the findings that fail and the result's `unfreed`, and keeps those of the `old` entries whose count
 * is "any". With `update`, it also keeps those that the run did not put to the test, and `old_sight`. */
const char *baseline_write(const char *path, const struct result *result, const struct list *old,
                           const struct sight *old_sight, bool update, struct written *written);
