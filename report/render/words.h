/* The wording and the order that the formats share. */
#pragma once

#include <jansson.h>

#include "model/finding.h"
#include "model/postmortem.h"
#include "model/result.h"

/* "2 fd", and the same with its size: "1 heap block, 24 bytes" */
const char *finding_amount(const struct finding *finding);
const char *finding_quantity(const struct finding *finding);
const char *test_text(const char *test);
/* "test_a and 2 more tests" */
const char *tests_text(const struct list *tests);
/* Such as "grown from 2" and "1 of 5 runs". */
struct list finding_qualifiers(const struct finding *finding);
/* Such as "held by g_pool → this block", or NULL if that is unknown. */
const char *finding_holder(const struct finding *finding);
/* The command that repeats a provoked one. `command` is the words that were run, and may be empty. */
const char *finding_repetition(const struct finding *finding, const struct list *command);
const char *related_text(const struct finding *finding, const struct related *related);
/* What the finding's own stack is, such as "acquired at". */
const char *finding_stack_role(const struct finding *finding);
/* "Thread 12 crashed", and "released fd (/tmp/x) by close" */
const char *thread_heading(const struct thread *thread);
const char *step_text(const struct step *step);

/* Whether it is a note of the sort that only --all lists. */
bool finding_is_minor(const struct finding *finding);
/* The tests with an urgent problem come first, so that plain leaks do not push those off the screen. */
struct list findings_urgent_first(const struct list *findings);

struct tally {
    size_t failing, shown, notes, minor, by_status[STATUSES], by_excuse[EXCUSES];
    uint64_t suppressed;
};

struct tally tally_of(const struct result *result);
/* Adds such parts as "2 known", "5 notes" and "3 suppressed". */
void tally_list_not_failing(const struct tally *tally, size_t notes, struct list *parts);
/* Those parts, joined; or NULL if everything fails. */
const char *result_not_failing(const struct result *result);
/* "FAILED: 2 findings"; "4 tests, 1 process"; and the two together. */
const char *verdict_text(const struct result *result);
const char *result_extent(const struct result *result);
const char *result_headline(const struct result *result);

/* An object with each kind's count that is not zero. */
json_t *counts_json(const uint64_t *by_kind);
