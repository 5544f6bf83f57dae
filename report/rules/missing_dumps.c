/* Programs that were started, and left no dump. */
#include "base/text.h"
#include "rules/rules.h"
#include "symbols/owner.h"

static void report_missing(const struct missing *missing, struct result *result)
{
    const char *reason = program_why_not_preloaded(missing->program),
               *name = missing->program ? missing->program : "a forked child";
    const char *test = missing->attempt ? missing->attempt->test->name : NULL;
    const char *remedy =
        reason ? "Use a dynamically linked 64-bit build without setuid or setgid bits, or judge its "
                 "descriptors and mappings with `leaktrail run --bpf`."
               : "It must be dynamically linked, keep LD_PRELOAD and the LEAKTRAIL_ variables, and be "
                 "able to write to the dump directory.";

    if (missing->is_whole_test)
        remark_add(&result->unjudged,
                   reason ? format("the preload could not enter the command: %s %s", name, reason)
                          : format("the command %s left no dump", name),
                   remedy);
    else
        remark_add(&result->unwatched,
                   format("%s, started by %s%s%s, %s", name, path_base(missing->parent->program),
                          test ? " in " : "", test ? test : "", reason ? reason : "left no dump"),
                   remedy);
}

void rule_missing_dumps(const struct lineage *lineage, const struct policy *policy, struct result *result)
{
    FOR_EACH(const struct missing *, missing, lineage->missing)
        report_missing(missing, result);
    if (!lineage->processes.count && !result->unjudged.count)
        remark_add(&result->unjudged, "no process left a dump",
                   "Record with `leaktrail run -o DIR -- COMMAND`.");
    if (policy->fail_on_unwatched)
        FOR_EACH(const struct remark *, remark, result->unwatched)
            remark_add(&result->unjudged, format("something was unwatched: %s", remark->cause),
                       remark->remedy);
}
