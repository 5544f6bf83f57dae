/* A suppression file with one exact rule for each finding. */
#include "model/identity.h"
#include "render/page.h"
#include "render/words.h"

void render_suppressions(FILE *out, const struct result *result, const struct view *view)
{
    struct page page = page_for(out, view);

    page_line(&page, SUPPRESSIONS_VERSION_LINE "%d", SUPPRESSIONS_VERSION);
    FOR_EACH(const struct finding *, finding, result->findings) {
        bool is_death = problem_is(finding->problem, IS_FATAL);

        if (finding->status == FIXED || !(finding->fails || view->all))
            continue;
        page_line(&page, "# %s: %s%s%s", problems[finding->problem].name, finding_amount(finding),
                  page_place(&page, finding->stack), is_death ? ", which no rule can hide" : "");
        if (!is_death)
            fprintf(out, "%s\n", identity_rule(finding));
    }
}
