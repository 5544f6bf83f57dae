/* An account is all that is known about one process, indexed for the rules. docs/concepts/judging.md has the
 * rules in words. */
#pragma once

#include "account/collect.h"
#include "load/target.h"

/* All that the ledger has on one handle. */
struct history {
    const struct lt_handle_record *record; /* a live piece, if there is one */
    struct target target;
    uint64_t bytes;
    const struct lt_event_record *events[LT_EVENT_TYPES]; /* the first of each type */
    struct list blockers;                                 /* histories */
    const struct lt_moment *release; /* the record's own, unless another process removed this `shm` */
    const struct dump *releaser;     /* which has that moment */
    const struct history *around;    /* for a `file`: the outermost directory that was left with it inside */
    size_t contents;                 /* for such a directory: how many it has, besides the runner's own */
};

struct account {
    const struct process *process;
    const struct dump *dump;
    enum excuse excuse; /* for what its end cleans up */
    bool is_system_or_launcher;
    struct list histories; /* in order of acquisition */
    struct map by_serial, folded;
    struct map live_stacks, live_calls; /* see inside.h */
    struct map holdings;                /* see holders.h */
    struct map
        sweeps; /* by scope, the event in which a fixture cancelled one of its tasks along with all others */
    struct list teardowns;       /* the fixtures that began one, by its time */
    struct collector *collector; /* where findings go; the only thing that a rule changes */
};

/* Another process's account. */
const struct account *account_of(const struct account *account, const struct dump *dump);
/* NULL if the handle's record is gone. */
const struct history *account_history(const struct account *account, uint64_t serial);
/* The parent that ownership trees show, or NULL. */
const struct history *account_parent(const struct account *account, const struct history *history);
/* How many resources it stands for. */
uint64_t history_count(const struct history *history);

const struct list *account_stack(const struct account *account, lt_ref stack);
/* With the frames beyond its end too. Those are shown, but no rule or site depends on them. */
const struct list *account_whole_stack(const struct account *account, lt_ref stack);
/* The site that a heap block would have if it were small. Only those of large ones have Python frames. */
const struct site *account_native_site(const struct account *account, lt_ref stack);
/* The test of a scope, or of the process for zero. */
const char *account_test(const struct account *account, lt_ref scope);
/* Whether the handle is of a selected kind, and the program's own. */
bool account_charges(const struct account *account, const struct lt_handle_record *handle);
/* Whether memory that is still reachable is worth a note. */
bool account_notes_retained(const struct account *account, lt_ref scope);
bool account_judges_heap(const struct account *account);

/* The key that `teardowns` is sorted by. */
uint64_t scope_teardown_time(const void *scope);
