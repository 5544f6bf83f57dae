/* What the libFuzzer targets share. Whatever a parser accepts is also judged and rendered, as the commands
 * would. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "judge.h"
#include "load/load.h"
#include "model/problem.h"
#include "render/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns a path that reads as these bytes. */
static inline const char *file_with(const void *data, size_t size)
{
    static int fd = -1;

    if (fd < 0)
        fd = memfd_create("input", 0);
    if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return format("/proc/self/fd/%d", fd);
}

static inline struct list dumps_at(const char *path, struct result *result)
{
    return dumps_load(&LIST_OF(path), NULL, result);
}

/* The findings that baselines and suppressions are tried on. */
static inline struct result judge_samples(const struct policy *policy)
{
    static struct list dumps;
    struct result result = {0};

    if (!dumps.count && !(dumps = dumps_at("tests/samples/dumps-1", &result)).count)
        abort();
    judge(&dumps, policy, &result);
    return result;
}

static inline void render_all(const struct result *result)
{
    static renderer *const others[] = {render_json, render_junit, render_sarif, render_markdown, render_html};
    static FILE *nowhere;

    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    for (int all = 0; all < 2; all++) {
        render_text(nowhere, result, &(struct view){.all = all});
        render_postmortem(nowhere, result, &(struct view){.all = all});
    }
    for (size_t i = 0; i < COUNT(others); i++)
        others[i](nowhere, result, &(struct view){0});
}

static inline void judge_file(const void *data, size_t size)
{
    struct result result = {.has_postmortems = true};
    struct list dumps = dumps_at(file_with(data, size), &result);

    judge(&dumps, &(struct policy){.failing = problem_defaults(), .postmortems = true}, &result);
    render_all(&result);
}
