#include "baseline/baseline.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct list entries = {0};
    struct result result;

    if (baseline_read(file_with(data, size), &entries, &(struct sight){0}))
        return 0;
    result = judge_samples(&(struct policy){.failing = problem_defaults()});
    result = baseline_compare(&result, &entries);
    render_all(&result);
    return 0;
}
