#include "account/suppress.h"
#include "base/text.h"
#include "baseline/baseline.h"
#include "commands/command.h"
#include "judge.h"
#include "load/load.h"
#include "symbols/late_lines.h"
#include "system/shm.h"

bool arguments_read_files(struct arguments *arguments, struct list *entries, struct result *result)
{
    const char *baseline = arguments->view.baseline, *error;

    FOR_EACH(const char *, path, arguments->suppression_files)
        if ((error = suppressions_read(path, &arguments->policy.suppressions)))
            remark_add(
                &result->unjudged, format("cannot use the suppression file %s", error),
                "Correct the file or its name. Each line is KIND:PATTERN, or a comment that starts with #.");
    if (baseline && (error = baseline_read(baseline, entries, &arguments->policy.sight)))
        remark_add(&result->unjudged, format("cannot use the baseline %s", error),
                   format("Correct the file or its name, or delete it and write a new one with `leaktrail "
                          "baseline DIR -o %s`.",
                          text_for_shell(baseline)));
    return !result->unjudged.count;
}

void arguments_judge(const struct arguments *arguments, const char *prefix, const struct list *entries,
                     struct result *result)
{
    bool usable_inputs = !result->unjudged.count;
    struct list dumps = dumps_load(&arguments->view.paths, prefix, result);

    if (arguments->launch.file_prefix)
        shm_note_removed(&dumps);
    judge(&dumps, &arguments->policy, result);
    result->tests_run_apart = arguments->is_wrapper;
    if (arguments->view.baseline && usable_inputs)
        *result = baseline_compare(result, entries);
    if (arguments->command != BASELINE)
        late_lines_add(result, &dumps, arguments->view.all);
}
