/* The rounds of repeated tests. A test that is begun under a name that it has had before is measured when it
 * ends. The Python adapter instead says when, since it has objects to add. */
#pragma once

#include "record/scope.h"

/* These need lt_lock(). */

/* Makes the scope the next round of the test with its name. */
void lt_round_begin(struct lt_scope *scope, bool is_automatic);
/* Call once the scope's handles have outlived it. */
void lt_round_end(struct lt_scope *scope, enum lt_outcome outcome);
/* Writes the round's record from the levels as they are. */
void lt_round_record(const struct lt_scope *scope, uint32_t flags, const char *reason);

/* These are called outside the guard. */

/* Gives the reason, in case the running round fails. The first stands. */
void lt_round_note_failure(const char *text);
/* Whether --repeat wants another round of the test that this thread ended last. */
bool lt_round_is_wanted(void);
/* The last test has run: notes how much memory each scope has kept. */
void lt_tests_are_over(void);
