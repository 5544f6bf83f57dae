/* Gives lines to the frames that were judged without them: libc's, and those of any binary whose debug file
 * is on a server. It takes time, so it is done last, and only for the findings that will be shown. */
#pragma once

#include "model/result.h"

void late_lines_add(struct result *result, const struct list *dumps, bool for_notes_too);
