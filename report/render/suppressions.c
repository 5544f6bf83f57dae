/* A suppression file with one exact rule for each finding. */
#include "model/identity.h"
#include "render/page.h"
#include "render/words.h"

void render_suppressions(FILE *out, const struct result *result, const struct view *view)
{
    struct page page = page_for(out, view);
    const struct finding *finding;

    line(&page, SUPPRESSIONS_VERSION_LINE "%d", SUPPRESSIONS_VERSION);
    FOR_EACH(finding, result->findings) {
        bool is_death = problem_is(finding->problem, IS_FATAL);

        if (finding->status == FIXED || !(finding->fails || view->all))
            continue;
        line(&page, "# %s: %s%s%s", problems[finding->problem].name, amount_text(finding),
             place_text(&page, finding->stack), is_death ? ", which no rule can hide" : "");
        if (!is_death)
            fprintf(out, "%s\n", exact_rule(finding));
    }
}
