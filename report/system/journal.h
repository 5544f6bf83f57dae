/* A ledger of `leaktrail run`'s own, through which later commands know what was started and how it ended. */
#pragma once

#include "base/list.h"
#include "interpose/format/format.h"
#include "interpose/format/job.h"

struct journal {
    struct lt_header header;
    struct lt_spawn_record spawn;
    struct lt_location_record place;
    struct lt_record program;
    char path[LT_MAX_STRING + 1];
    struct list threads; /* waiting records, which follow the path in the file */
    const char *id;      /* for LEAKTRAIL_RUN: the run's, and if ranks share that, one for this launch */
};

/* `name` is the command's first word. */
void journal_begin(struct journal *journal, const char *name, const struct lt_job *job);

/* Whether the dump is from another host or pid namespace, so that its pid means nothing here. */
bool journal_is_foreign(const struct journal *journal, const char *path);
/* Each returns false, with errno set. */
bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
bool journal_write(int fd, struct journal *journal);
