/* A suppression file with one exact rule for each finding. */
#include "judge/suppress.h"
#include "render/page.h"

void render_suppressions(FILE *out, const struct result *result, const struct view *view)
{
    struct page page = page_for(out, view);
    const struct finding *finding;

    line(&page, SUPPRESSIONS_VERSION_LINE "%d", SUPPRESSIONS_VERSION);
    FOR_EACH(finding, result->findings) {
        bool is_death = finding->problem == CRASH || finding->problem == HANG;

        if (finding->status == FIXED || !(finding->fails || view->all))
            continue;
        line(&page, "# %s: %s%s%s", problem_names[finding->problem], amount_text(finding),
             place_text(&page, finding->stack), is_death ? ", which no rule can hide" : "");
        if (!is_death)
            fprintf(out, "%s\n", exact_rule(finding));
    }
}
