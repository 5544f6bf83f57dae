/* mpirun kills every rank as soon as one exits with an error, in the middle of a test or of a report. So a
 * `leaktrail run` that is a rank, and is about to fail, first waits for the others. They meet in a hidden
 * file. */
#pragma once

#include "interpose/format/job.h"

struct peers {
    const char *path;
    int fd; /* -1 if there are none, or the file cannot be used */
    int expected;
};

/* `directory` is that of the dumps, or NULL if it is a temporary one. */
struct peers peers_join(const struct lt_job *job, const char *directory);
void peers_command_ended(const struct peers *peers);
/* Call once the report is out. Waits up to `seconds`, and returns false if some rank is still at work. After
 * a command that failed, the others may be waiting for it in vain, so their commands get only a moment. */
bool peers_leave(const struct peers *peers, double seconds, bool command_failed);
