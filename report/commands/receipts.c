#include "commands/receipts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

uint64_t receipt_identity(const struct finding *finding)
{
    const char *texts[] = {finding->test ? finding->test : "", lt_kind_name(finding->kind),
                           finding->site->text};
    uint64_t hash = problem_is(finding->problem, IS_UNSETTLED) ? LEAK : finding->problem;

    for (size_t i = 0; i < COUNT(texts); i++)
        hash = lt_hash(hash, texts[i], strlen(texts[i]));
    return hash;
}

const char *receipt_for(const struct finding *finding)
{
    return format("%" PRIx64 " %" PRIx64, receipt_identity(finding), finding->count);
}

static uint64_t *count_of(struct map *counts, uint64_t identity)
{
    return MAP_OBJECT(counts, identity, uint64_t);
}

void receipts_apply(struct result *result)
{
    const char *directory = getenv("LEAKTRAIL_DIR"), *run = getenv("LEAKTRAIL_RUN");
    const char *path = directory && run ? format("%s/.shown-%s-%d", directory, run, getpid()) : NULL;
    struct list lines = {0};
    struct map counts = {0};

    if (!path || file_read_lines(path, &lines))
        return;
    unlink(path);
    FOR_EACH(const struct line *, line, lines) {
        char *rest;
        uint64_t *count = count_of(&counts, strtoull(line->text, &rest, 16));

        *count += strtoull(rest, NULL, 16);
    }
    /* One that has grown since, as by a child that ended later, is printed again. */
    FOR_EACH(struct finding *, finding, result->findings) {
        uint64_t *count = count_of(&counts, receipt_identity(finding));

        finding->shown = finding->fails && finding->count <= *count;
        if (finding->shown)
            *count -= finding->count;
    }
}
