/* The rules that rule_handles() chooses among for one handle. Each fills in a candidate, and returns false if
 * there is no finding. */
#pragma once

#include "account/account.h"

typedef bool handle_rule(const struct account *account, const struct history *history,
                         struct finding *finding);
handle_rule rule_release_order, rule_freed_at_exit, rule_late_release, rule_unreleased;
/* These revise what one of those gave, for a thread or a child, an executor, and one of CUDA's objects. */
handle_rule rule_task, rule_executor, rule_cuda;
/* For a kind that is lt_kind_is_lasting(). `parent` is the finding about its parent, or NULL. */
bool rule_lasting(const struct account *account, const struct history *history, const struct finding *parent,
                  struct finding *finding);
bool lasting_is_lost(const struct account *account, const struct lt_handle_record *handle);
/* In the plain run of `provoke`. What the program never releases is not one that an error path has forgotten.
 */
bool lasting_is_kept_by_plain_run(const struct account *account, const struct lt_handle_record *handle);

/* Submits the releases that live children blocked. Returns the set of the histories that those findings
 * explain, and puts each finding in `reported` under its history. */
struct map rule_blocked_release(const struct account *account, struct map *reported);
/* A clause to follow the detail of a thread or a child. */
const char *task_state(const struct lt_handle_record *task);
