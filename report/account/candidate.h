/* A rule builds a candidate finding, and submits it. */
#pragma once

#include "account/account.h"

/* A candidate for a handle, with everything but its problem. */
struct finding candidate_for(const struct account *account, const struct history *history);
/* Makes it a release that came after `scope` had ended. */
void candidate_mark_late(struct finding *finding, const struct lt_scope_record *scope);

struct related *related_at(const struct account *account, const char *role, const struct lt_moment *moment);
/* The acquisition of another handle. */
struct related *related_handle(const struct account *account, const char *role,
                               const struct lt_handle_record *handle);
/* Adds related_at() to a finding. */
struct related *candidate_relate(const struct account *account, struct finding *finding, const char *role,
                                 const struct lt_moment *moment);
/* The same for an action such as "released", which reports complete to "released by test_b, with close". */
void candidate_relate_by(const struct account *account, struct finding *finding, const char *action,
                         const struct lt_moment *moment);

/* What it is and how it was acquired. */
const char *handle_text(const struct account *account, const struct lt_handle_record *handle);
/* A clause such as ", opened by open", to follow `detail`. */
const char *acquisition_text(const struct dump *dump, enum lt_kind kind, const char *detail, lt_ref call);
const char *allocation_text(const struct dump *dump, const struct lt_heap_total_record *total);
/* For an errno, or a library's own negative status. */
const char *error_text(int error);

/* Completes a candidate from where it was acquired, and collects it unless a suppression hides it. Its detail
 * becomes the target's text and then `suffix`. Returns the finding that it has become part of, or NULL. */
struct finding *candidate_submit(const struct account *account, struct finding *finding, struct target target,
                                 const struct lt_moment *acquired, const char *suffix);
/* The same for a handle, charged to `scope`. */
struct finding *candidate_submit_handle(const struct account *account, const struct history *history,
                                        struct finding *finding, lt_ref scope, const char *suffix);
