/* All that one ledger has on each of its handles. */
#pragma once

#include "judge/charge.h"

struct history {
    const struct lt_handle_record *record; /* a live piece, if there is one */
    uint64_t bytes;
    const struct lt_event_record *events[LT_EVENT_TYPES]; /* the first of each type */
    struct list blockers;                                 /* histories */
    /* Filled in while judging: */
    struct cause *cause;      /* the refusal that explains it, so that it is no finding of its own */
    struct finding *reported; /* the finding that it is part of */
};

struct handles {
    const struct account *account;
    const struct dump *dump;
    struct list histories; /* in order of acquisition */
    struct map by_serial, folded;
};

struct handles gather_handles(const struct account *account);
/* NULL if the handle's record is gone. */
struct history *history_of(const struct handles *handles, uint64_t serial);
/* The parent that ownership trees show, or NULL. */
struct history *parent_of(const struct handles *handles, const struct history *history);

/* Whether it is of a selected kind, and the program's own. */
bool is_chargeable(const struct handles *handles, const struct lt_handle_record *handle);
/* What it is and how it was acquired. */
const char *describe_handle(const struct handles *handles, const struct lt_handle_record *handle);
/* A finding with everything but its problem. */
struct finding finding_for(const struct handles *handles, const struct history *history);
/* Makes it a release that came after `scope` had ended. */
void mark_late(struct finding *finding, const struct lt_scope_record *scope);
/* Submits it, charged to `scope`. Returns false if it was suppressed. */
bool submit_handle(const struct handles *handles, struct history *history, struct finding *finding,
                   lt_ref scope, const char *remarks);

/* In judge/handles.c. */
void charge_handles(const struct handles *handles);
/* In judge/refusals.c: charges the releases that live children blocked. */
void charge_refusals(const struct handles *handles);
