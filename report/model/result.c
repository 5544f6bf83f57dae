#include "model/result.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/finding.h"

void remark_add(struct list *remarks, const char *cause, const char *remedy)
{
    list_add(remarks, COPY((struct remark){intern(cause), intern(remedy)}));
}

void remark_add_once(struct list *remarks, const char *cause, const char *remedy)
{
    FOR_EACH(const struct remark *, remark, *remarks)
        if (remark->cause == intern(cause))
            return;
    remark_add(remarks, cause, remedy);
}

enum verdict verdict_of(const struct result *result)
{
    if (result->unjudged.count)
        return UNJUDGED;
    FOR_EACH(const struct finding *, finding, result->findings)
        if (finding->fails)
            return FINDINGS;
    return CLEAN;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[CLEAN] = "clean", [FINDINGS] = "findings", [UNJUDGED] = "unjudged"};

    return names[verdict];
}

static uint64_t beginning(const void *test)
{
    return ((const struct test *)test)->began;
}

struct list tests_as_run(const struct result *result)
{
    struct list tests = list_copy(&result->tests);

    list_sort_by(&tests, beginning);
    return tests;
}
