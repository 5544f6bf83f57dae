#include "account/suppress.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct policy policy = {.failing = problem_defaults()};
    struct result result;

    if (suppressions_read(file_with(data, size), &policy.suppressions))
        return 0;
    result = judge_samples(&policy);
    render_all(&result);
    return 0;
}
