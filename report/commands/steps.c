#include "account/suppress.h"
#include "base/text.h"
#include "baseline/baseline.h"
#include "commands/command.h"
#include "judge.h"
#include "load/load.h"
#include "system/leftovers.h"

bool read_inputs(struct arguments *arguments, struct list *entries, struct result *result)
{
    const char *baseline = arguments->view.baseline, *path, *error;

    FOR_EACH(path, arguments->suppression_files)
        if ((error = read_suppressions(path, &arguments->policy.suppressions)))
            add_remark(
                &result->obstacles, format("cannot use the suppression file %s", error),
                "Correct the file or its name. Each line is KIND:PATTERN, or a comment that starts with #.");
    if (baseline && (error = read_baseline(baseline, entries)))
        add_remark(&result->obstacles, format("cannot use the baseline %s", error),
                   format("Correct the file or its name, or delete it and write a new one with `leaktrail "
                          "baseline DIR -o %s`.",
                          shell_word(baseline)));
    return !result->obstacles.count;
}

void judge_paths(const struct arguments *arguments, const char *prefix, const struct list *entries,
                 struct result *result)
{
    bool usable_inputs = !result->obstacles.count;
    struct list dumps = load_dumps(&arguments->view.paths, prefix, result);

    if (arguments->launch.file_prefix)
        look_for_leftovers(&dumps);
    judge(&dumps, &arguments->policy, result);
    result->stands_alone = arguments->is_wrapper;
    if (arguments->view.baseline && usable_inputs)
        *result = compare_with_baseline(result, entries);
}
