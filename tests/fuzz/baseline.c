#include "baseline/baseline.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct list entries = {0};
    struct result result;

    if (read_baseline(file_with(data, size), &entries))
        return 0;
    result = judge_samples(&(struct policy){.failing = problem_defaults()});
    result = compare_with_baseline(&result, &entries);
    render_all(&result);
    return 0;
}
