/* One function for each format. They print the result and decide nothing. */
#pragma once

#include <stdio.h>

#include "model/result.h"

struct view {
    bool all;             /* every finding and frame, however long that is */
    bool colored, quotes; /* text has a terminal's colours, and lines of source */
    struct list paths;    /* of the dumps, for the commands that the text suggests */
    const char *baseline; /* or NULL */
    struct list command;  /* that `run` started; otherwise empty */
    struct list options;  /* the judging options to repeat in those commands */
};

typedef void renderer(FILE *out, const struct result *result, const struct view *view);

renderer render_text, render_json, render_junit, render_sarif, render_markdown, render_html,
    render_postmortem, render_suppressions;
