/* Decides which of one process's resources are problems, and who is charged. docs/concepts/judging.md has the
 * rules.
 */
#pragma once

#include "judge/collect.h"
#include "judge/ending.h"

/* One process while it is being judged. */
struct account {
    struct collector *collector;
    const struct process *process;
    const struct dump *dump;
    const char *excuse; /* why its findings are only notes, if they are */
    bool is_bystander;  /* a system program or a launcher */
};

void charge_shortages(const struct account *account);
void charge_misuse(const struct account *account);
void charge_heap(const struct account *account);
void charge_passings(const struct account *account);

/* For naming what is in another process's dump. */
struct account account_of(struct collector *collector, const struct dump *dump);

const struct list *account_stack(const struct account *account, lt_ref stack);
/* The site that a heap block would have if it were small. Only large ones have Python frames. */
const struct site *native_site(const struct account *account, lt_ref stack);
/* The test of a scope, or of the process for zero. */
const char *account_test(const struct account *account, lt_ref scope);
/* Whether memory that is still reachable is worth a note. */
bool notes_retained_memory(const struct account *account, lt_ref scope);

struct related *related_at(const struct account *account, const char *role, const struct lt_moment *moment);
/* The same, added to a finding. */
struct related *relate(const struct account *account, struct finding *finding, const char *role,
                       const struct lt_moment *moment);
/* A clause such as ", opened by open", to follow `detail`. */
const char *how_acquired(const struct dump *dump, enum lt_kind kind, const char *detail, lt_ref call);
/* For an errno, or a library's own negative status. */
const char *error_text(int error);

/* Completes a finding from where it was acquired, and collects it unless a suppression hides it. `detail`
 * must be the target alone, and `suffix` follows it. Returns the finding that it has become part of, or NULL.
 */
struct finding *submit(const struct account *account, struct finding *finding, enum lt_kind kind,
                       const struct lt_moment *acquired, const char *suffix);
