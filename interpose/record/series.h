/* A series is the rounds of one test, with all that they acquired and still hold. Growth is measured over a
 * series, and a limit over its latest round. Everything here needs lt_lock(). */
#pragma once

#include <stdatomic.h>

#include "core/pool.h"
#include "format/format.h"

/* A heap site's place in a series. */
struct lt_series_site {
    struct lt_heap_total_record *total;
    struct lt_series *series; /* or NULL */
    struct lt_series_site *prev, *next;
};

/* How much a series holds from one source. */
struct lt_level {
    struct lt_source source;
    lt_ref call;
    int64_t count, bytes;
    int64_t count_before, bytes_before; /* at the latest round record */
    bool is_recycled, is_leaf;          /* as in a Python object */

    uintptr_t example; /* the address or id of one of them, or zero */
    UT_hash_handle hh;
};

/* Levels that rise and fall together. */
enum lt_sort {
    LT_SORT_HEAP,
    LT_SORT_PYTHON,
    LT_SORT_OTHER,
    LT_SORTS
};

/* How many blocks the whole process has gained, whoever allocated them. They are counted only while a test is
 * being repeated, and need no lock. */
extern struct lt_balance {
    _Atomic int64_t heap_blocks, heap_bytes, python_blocks;
} lt_balance;
extern atomic_uint lt_balance_users;

struct lt_series {
    lt_ref name;
    lt_ref first_scope;
    uint32_t rounds; /* that have begun */

    bool is_automatic; /* each scope that begins under its name is a round, and is measured when it ends */
    bool is_over;      /* a round has left nothing more behind, or has failed */
    bool has_passed;   /* its first round did not fail, and was not skipped */
    bool is_running;   /* an automatic round has begun and not ended */
    bool uses_balance;
    bool had_python_stacks;     /* in an earlier round */
    bool was_balanced;          /* the process gained none of Python's blocks in the round before */
    int64_t python_gain;        /* in the counted rounds before this one */
    bool has_stopped[LT_SORTS]; /* none of that sort rose in some counted round */
    struct lt_series_balance {
        int64_t heap_blocks, heap_bytes, python_blocks;
    } balance, balance_before;
    struct lt_series_site *sites;
    struct lt_series_handle *handles; /* those that outlived their round */
    struct lt_level *levels;
    UT_hash_handle hh;
};

/* Makes it if need be. NULL if recording has stopped. */
struct lt_series *lt_series_named(lt_ref name);
/* Forgets its rounds so far. */
void lt_series_restart(struct lt_series *series);
/* Moves a site to a series, or with NULL out of any. */
void lt_series_add_site(struct lt_series *series, struct lt_series_site *site);
void lt_series_add_handle(struct lt_series *series, const struct lt_handle_record *record);

/* What one total or handle adds to a level. */
struct lt_level lt_share_of_total(const struct lt_heap_total_record *total);
struct lt_level lt_share_of_handle(const struct lt_handle_record *record);

bool lt_handle_counts(const struct lt_handle_record *record);

/* Sets the levels to what the series holds of heap blocks, and of handles that outlived their round. */
void lt_levels_count(struct lt_series *series);
/* NULL if it has held nothing from there. */
struct lt_level *lt_level_of(const struct lt_series *series, const struct lt_source *source);
/* The amounts may be negative. */
void lt_levels_add(struct lt_series *series, struct lt_level share);
bool lt_level_has_risen(const struct lt_series *series, const struct lt_level *level);
/* A bit for each sort that has risen in this round, and in every counted one before. */
unsigned lt_levels_risen(const struct lt_series *series);
/* What the process gains from now on belongs to the series' next round. */
void lt_series_mark_balance(struct lt_series *series);
void lt_series_drop_balance(struct lt_series *series);
/* Writes the round's record, and its changes if it counts. The series is over unless some level has risen. */
void lt_series_record_round(struct lt_series *series, lt_ref scope, uint32_t flags, const char *reason);

void lt_series_after_fork(void);
