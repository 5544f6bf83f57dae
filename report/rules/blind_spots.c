/* Libraries whose objects could not be recorded. */
#include "base/text.h"
#include "rules/rules.h"
#include "symbols/linked_in.h"

static void check_process(const struct process *process, struct result *result)
{
    const struct dump *dump = process->dump;
    struct list linked_in = linked_in_find(dump);

    FOR_EACH(const struct remark *, remark, linked_in)
        remark_add_once(&result->unjudged, remark->cause, remark->remedy);
    FOR_EACH(const struct lt_blind_spot_record *, spot, dump->records[LT_BLIND_SPOT]) {
        const struct lt_family_info *family = lt_family_info(spot->family);
        const char *path =
            spot->path && *dump_string(dump, spot->path) ? dump_string(dump, spot->path) : process->program;

        if (spot->reason == LT_OTHER_NAMESPACE)
            remark_add_once(
                &result->unwatched,
                format("%s was loaded into another namespace by dlmopen, where nothing is watched", path),
                "Load it with dlopen in the tests.");
        else if (!family->name || !lt_family_in(&dump->header->kinds, spot->family))
            continue;
        else if (spot->reason == LT_NOT_BUILT)
            remark_add_once(&result->unwatched,
                            format("%s was loaded, and this leaktrail was built without hooks for %s", path,
                                   family->name),
                            format("Install %s, and build leaktrail again.", family->package));
        else if (spot->reason == LT_UNKNOWN_ABI)
            remark_add_once(
                &result->unwatched,
                format("%s has an ABI that leaktrail does not know, so its handles were not seen", path),
                "Use an MPI with Open MPI's, MPICH's or the standard ABI, to have them judged.");
        else if (!linked_in.count)
            remark_add_once(&result->unwatched,
                            format("%s opened %s outside every hook, as a statically linked %s would",
                                   process->program, path, family->name),
                            format("Link %s as a shared library, to have its objects judged.", family->name));
    }
}

void rule_blind_spots(const struct lineage *lineage, const struct policy *policy, struct result *result)
{
    (void)policy;
    FOR_EACH(const struct process *, process, lineage->processes)
        check_process(process, result);
}
